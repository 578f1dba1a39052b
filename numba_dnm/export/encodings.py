"""How each encoding is exported.

C and Python get its `tables`, and run the templates KIND.h.in and KIND.py.in on them.
"""

import abc
from collections.abc import Iterable, Sequence

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.export import c_text, whole_ramps
from numba_dnm.export.columns import reading_index
from numba_dnm.export.onnx_builder import AXIS_0, Graph
from numba_dnm.export.precision import DOUBLE, FLOAT_LARGEST, FLOAT_SMALLEST, FLOAT_STEP, Precision
from numba_dnm.export.whole_columns import WholeColumns
from numba_dnm.inputs.encoding_base import Encoding
from numba_dnm.inputs.encodings import Calendar, Indicators, Lookups, Ramps
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.levels import UNSEEN

_NO_LEVEL = -3
SOME_TIMES = 1.7e9 + 3600 * 1013.0 * np.arange(12)  # at many hours, weekdays and seasons


class Exporter[E: Encoding](abc.ABC):
    def __init__(self, encoding: E, n_columns: int) -> None:
        self.encoding, self.n_columns = encoding, n_columns

    @property
    def readings(self) -> Array:
        """Each input's `reading_index`."""
        return self.encoding.columns

    @property
    def template(self) -> str:
        return self.encoding.kind

    @abc.abstractmethod
    def tables(self, precision: Precision) -> dict[str, Array]:
        """Arrays by name, with the inputs along the first axis."""

    def rows(self) -> Iterable[Sequence[object]]:
        """For Python: each input's entries in the tables."""
        return zip(*(table.tolist() for table in self.tables(DOUBLE).values()), strict=True)

    @abc.abstractmethod
    def onnx(self, graph: Graph, precision: Precision, x: str) -> str:
        """The inputs from their columns' cells, both (n_inputs, n_rows). `x` may hold NaN."""

    @property
    def whole_template(self) -> str:
        return self.template

    def whole_tables(self, columns: WholeColumns, scale: float) -> dict[str, Array]:
        """For C in whole numbers, where an input is `scale` times its value."""
        return {
            key: c_text.smallest(table)
            if table.dtype.kind == "i"
            else np.rint(scale * table).astype(np.int16)
            for key, table in self.tables(DOUBLE).items()
        }

    def whole_inputs(self, columns: WholeColumns, scale: float, x: Array) -> Array:
        """What that C gives for the rows `x`, as (n_rows, n_inputs)."""
        cells = np.ascontiguousarray(np.where(x == columns.missing, np.nan, x))
        inputs = np.empty((len(x), len(self.encoding)))
        self.encoding.encode(cells, inputs, 0, 1)
        return np.rint(scale * inputs).astype(np.int64)

    def float_errors(self) -> Array:
        """How far each input can move if its column is rounded to a float."""
        return np.zeros(len(self.encoding))

    def landmarks(self) -> dict[int, Array]:
        """By column, numbers around which the inputs change."""
        return {}


class _Ramps[R: Ramps](Exporter[R]):
    @property
    def template(self) -> str:
        return "ramp" if len(self.encoding.knots) else "unscaled"

    def tables(self, precision: Precision) -> dict[str, Array]:
        ramps = self.encoding
        tables = {"columns": self.readings, "if_missing": ramps.if_missing}
        if len(ramps.knots):
            origins = self._origins(precision)
            tables |= {
                "origins": origins,
                "knots": (ramps.knots - origins).T,
                "heights": ramps.heights.T,
            }
        return tables

    def _origins(self, precision: Precision) -> Array:
        """Knots are counted from these, so that a float places them finely, however far from 0."""
        knots = self.encoding.knots
        middles = knots[len(knots) // 2]
        is_far = (np.abs(knots - middles) <= np.abs(middles) / 2).sum(axis=0) > len(knots) / 2
        return precision.reals(middles * is_far * (not precision.is_double)).astype(float)

    @property
    def whole_template(self) -> str:
        return "whole_ramp"

    def whole_tables(self, columns: WholeColumns, scale: float) -> dict[str, Array]:
        slots = [columns.slot_of[reading] for reading in self.readings.tolist()]
        return whole_ramps.tables(self.encoding, slots, columns, scale)

    def whole_inputs(self, columns: WholeColumns, scale: float, x: Array) -> Array:
        return whole_ramps.inputs(self.whole_tables(columns, scale), x, columns.missing)

    def onnx(self, graph: Graph, precision: Precision, x: str) -> str:
        """The first height plus the rise on each segment."""
        if not len(self.encoding.knots):
            return x
        reals, heights = precision.reals, self.encoding.heights[..., None]
        origins = self._origins(precision)[:, None]
        x, knots = graph("Sub", x, reals(origins)), reals(self.encoding.knots[..., None] - origins)
        widths = np.diff(knots.astype(float), axis=0)
        slopes = reals(np.diff(heights, axis=0) / np.where(widths > 0, widths, np.inf))
        runs = graph("Sub", graph("Min", graph("Max", x, knots[:-1]), knots[1:]), knots[:-1])
        rises = graph("ReduceSum", graph("Mul", runs, slopes), AXIS_0, keepdims=0)
        return graph("Add", rises, reals(heights[0]))

    def float_errors(self) -> Array:
        ramps = self.encoding
        if not len(ramps.knots):  # the synapses, which know the scale, account for the rest
            return np.where(np.abs(ramps.if_missing) < FLOAT_LARGEST, 0, np.inf)
        knots = ramps.knots.clip(-FLOAT_LARGEST, FLOAT_LARGEST)
        steps = np.spacing(np.abs(knots.astype(np.float32))).astype(float) / 2
        steps = np.maximum(steps, FLOAT_SMALLEST * FLOAT_STEP)
        steps = np.maximum(steps[1:], steps[:-1])
        moves = np.diff(ramps.heights, axis=0) * steps / np.maximum(np.diff(knots, axis=0), steps)
        return np.where(np.abs(ramps.knots).max(axis=0) < FLOAT_LARGEST, moves.max(axis=0), np.inf)

    def landmarks(self) -> dict[int, Array]:
        ramps = self.encoding
        marks = ramps.knots if len(ramps.knots) else ramps.if_missing + np.array([[-1], [0], [1]])
        marks = np.vstack([marks, (marks[1:] + marks[:-1]) / 2])
        return dict(zip(ramps.columns.tolist(), marks.T, strict=True))


class _Calendar(_Ramps[Calendar]):
    @property
    def readings(self) -> Array:
        pairs = zip(self.encoding.columns.tolist(), self.encoding.parts.tolist(), strict=True)
        return np.array([reading_index(*pair, self.n_columns) for pair in pairs])

    def float_errors(self) -> Array:
        return np.full(len(self.encoding), np.inf)  # it may move a time across midnight

    def landmarks(self) -> dict[int, Array]:
        return dict.fromkeys(self.encoding.columns.tolist(), SOME_TIMES)


class _Indicators(Exporter[Indicators]):
    def tables(self, precision: Precision) -> dict[str, Array]:
        own = self.encoding
        return {
            "columns": own.columns,
            "levels": np.nan_to_num(own.levels, nan=_NO_LEVEL).astype(np.int64),
            "values": np.array([own.if_missing, own.if_unseen, own.off, own.on]).T,
        }

    def onnx(self, graph: Graph, precision: Precision, x: str) -> str:
        own = self.encoding
        parts = own.levels, own.on, own.off, own.if_unseen
        levels, on, off, if_unseen = (precision.reals(part[:, None]) for part in parts)
        known = graph("Where", graph("Equal", x, levels), on, off)
        return graph("Where", graph("Equal", x, precision.reals(UNSEEN)), if_unseen, known)


class _Lookups(Exporter[Lookups]):
    def tables(self, precision: Precision) -> dict[str, Array]:
        own = self.encoding
        unknowns = np.array([own.if_missing, own.if_unseen]).T
        return {
            "columns": own.columns,
            "unknowns": unknowns,
            "starts": own.starts[:-1],
            "values": own.values,
        }

    def rows(self) -> Iterable[Sequence[object]]:
        columns, unknowns, *_ = (table.tolist() for table in self.tables(DOUBLE).values())
        by_level = (self.encoding.table(index).round(9).tolist() for index in range(len(columns)))
        return zip(columns, unknowns, by_level, strict=True)

    def onnx(self, graph: Graph, precision: Precision, x: str) -> str:
        own, zero = self.encoding, precision.reals(0)
        is_known = graph("GreaterOrEqual", x, zero)
        levels = graph.cast(graph("Where", is_known, x, zero), np.int64)
        known = graph(
            "Gather", precision.reals(own.values), graph("Add", levels, own.starts[:-1, None])
        )
        return graph("Where", is_known, known, precision.reals(own.if_unseen[:, None]))


_EXPORTERS: dict[type[Encoding], type[Exporter]] = {
    Ramps: _Ramps,
    Calendar: _Calendar,
    Indicators: _Indicators,
    Lookups: _Lookups,
}


def exporters(features: Features) -> list[Exporter[Encoding]]:
    return [_EXPORTERS[type(each)](each, len(features.names)) for each in features.encodings]
