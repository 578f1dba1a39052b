"""The columns that `predict --why` adds: a model's main reasons, or the rules that fired."""

from collections.abc import Mapping

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.cli.predict_output import as_cells
from numba_dnm.explaining.reasons import N_REASONS, main_reasons, unit_of
from numba_dnm.inputs.tables import Table
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.models.rule_set import RuleSet
from numba_dnm.reading.sheet import ArrowColumn, Cells, pa, pc


class Why:
    """`sources` has the file's index for each column that the model needs."""

    def __init__(
        self, model: FittedNeuron | RuleSet, sources: Mapping[str, int | None], n_jobs: int | None
    ) -> None:
        self._model, self._sources, self._n_jobs = model, sources, n_jobs
        if isinstance(model, RuleSet):
            self.names, self.row_size, self.notes = ["rules"], len(model), []
            return
        n_columns = len(model.feature_names)
        self.names = [f"reason_{number + 1}" for number in range(min(N_REASONS, n_columns))]
        self.row_size = n_columns * model.target.n_outputs
        unit = unit_of(model) if model.target.n_classes <= 2 else "log-odds of the predicted class"
        self.notes = [f"a reason's number is its effect on {unit}, against the average row"]

    def columns(self, table: Table, outputs: Array, cells: Cells, rows: Array) -> list[ArrowColumn]:
        """CSV cells for the `rows` of a chunk of the file."""
        model = self._model
        if isinstance(model, RuleSet):
            return [_rule_numbers(model.fired(table))]
        columns, values = main_reasons(model, table, outputs, self._n_jobs)
        named, slots = np.unique(columns, return_inverse=True)
        facts = pa.concat_arrays([self._facts(model.feature_names[c], cells, rows) for c in named])
        picks = slots.reshape(columns.shape) * len(rows) + np.arange(len(rows))[:, None]
        return [
            _reasons(facts.take(own), sizes) for own, sizes in zip(picks.T, values.T, strict=True)
        ]

    def _facts(self, name: str, cells: Cells, rows: Array) -> ArrowColumn:
        """Such as `income = 23,000`, with each value as the file has it."""
        source = self._sources.get(name)
        if source is None:
            return pa.array([""] * len(rows), pa.string())
        own = cells.columns[source].take(rows).cast(pa.string()).combine_chunks()
        texts = pc.utf8_trim_whitespace(own.fill_null(""))
        stated = pc.binary_join_element_wise(f"{name} = ", texts, "")
        return pc.if_else(pc.equal(texts, ""), f"{name} is missing", stated)


def _reasons(facts: ArrowColumn, values: Array) -> ArrowColumn:
    """Each fact with its contribution to three digits, or nothing where that is 0."""
    sizes = [
        f" ({size:+.0f})" if abs(size) >= 100 else f" ({size:+.3g})" for size in values.tolist()
    ]
    texts = pc.binary_join_element_wise(facts, pa.array(sizes, pa.string()), "")
    return as_cells(pc.if_else(pa.array(values != 0), texts, ""))


def _rule_numbers(fired: Array) -> ArrowColumn:
    """Such as `#1 #4`: bare numbers with spaces would turn into a date or a sum in a sheet."""
    starts = np.append(0, fired.sum(axis=1).cumsum())
    names = pa.array([f"#{rule + 1}" for rule in range(fired.shape[1])], pa.string())
    return pc.binary_join(pa.ListArray.from_arrays(starts, names.take(fired.nonzero()[1])), " ")
