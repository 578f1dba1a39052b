"""Predictions as CSV, a column at a time."""

from collections.abc import Sequence

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm._util.writing import MAYBE_FORMULA, without_formulas
from numba_dnm.inputs.number_notation import NUMBER
from numba_dnm.models.predictor import Predictor
from numba_dnm.reading.notation import matches
from numba_dnm.reading.sheet import ArrowColumn, distinct_names, pa, pc


def as_cells(column: ArrowColumn) -> ArrowColumn:
    """Users' text as CSV cells, which no spreadsheet runs as formulas."""
    texts = column.cast(pa.string()).fill_null("")
    if (is_suspect := matches(texts, MAYBE_FORMULA)).any():
        is_suspect = is_suspect & ~matches(texts, "|".join(NUMBER.values()))
        safe = [without_formulas(text) for text in texts.filter(is_suspect).to_pylist()]
        texts = pc.replace_with_mask(texts, is_suspect, pa.array(safe, pa.string()))
    if (is_special := matches(texts, r'[,";\t\r\n]')).any():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        texts = pc.if_else(is_special, quoted, texts)
    return texts


class PredictionWriter:
    def __init__(
        self, model: Predictor, kept: Sequence[str], interval: bool, why: Sequence[str]
    ) -> None:
        self.target = model.target
        labels = [] if model.classes is None else [str(c) for c in model.classes.tolist()]
        self.labels = as_cells(pa.array(labels, pa.string()))
        suffixes = [""]
        if self.target.columns is not None:
            suffixes = [f"_{number + 1}" for number in range(self.target.n_outputs)]
        own = [f"prediction{suffix}" for suffix in suffixes] + [f"p_{label}" for label in labels]
        own += [end + suffix for suffix in suffixes for end in ("lower", "upper") if interval]
        own += why
        names = distinct_names([*own, *kept])
        self.names = names[len(own) :] + names[: len(own)]

    def header(self) -> bytes:
        return (",".join(as_cells(pa.array(self.names)).to_pylist()) + "\n").encode()

    def rows(
        self, kept: Sequence[ArrowColumn], outputs: Array, why: Sequence[ArrowColumn]
    ) -> bytes:
        """The lines for some rows, in UTF-8. A regression's intervals follow its `outputs`."""
        columns = [as_cells(column).combine_chunks() for column in kept]
        if self.target.classes is None:
            by_target = outputs.reshape(len(outputs), -1).T
            columns += [pa.array(amounts).cast(pa.string()) for amounts in by_target]
        else:
            columns.append(self.labels.take(self.target.decide(outputs)))
            shares = pa.array(outputs.astype("f4").ravel()).cast(pa.string())
            starts = np.arange(0, outputs.size + 1, outputs.shape[1])
            columns.append(pc.binary_join(pa.ListArray.from_arrays(starts, shares), ","))
        columns += why
        lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*columns, ","), "\n", "")
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0]
        return bytes(text.as_buffer())
