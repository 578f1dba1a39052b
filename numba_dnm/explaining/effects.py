"""What each column does, alone and in pairs, summarised from the rows' contributions."""

import itertools
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs import splits
from numba_dnm.inputs.column_types import BOOLEAN
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.levels import UNSEEN
from numba_dnm.inputs.tables import Table
from numba_dnm.models.contributions import contributions
from numba_dnm.models.neuron import FittedNeuron

_MOST_ROWS, _MOST_CELLS = 4000, 1 << 24
_FINE_BINS, _PAIR_BINS, MOST_LEVELS = 40, 6, 12
_FEWEST_ROWS = 5  # for a cell of a pair's grid to be shown
_LEAST_PAIR = 0.002  # of the variance of all the effects


class Bins(NamedTuple):
    """A column's rows in groups. Rows that are in none have the code -1."""

    codes: Array  # (n_rows,)
    n_bins: int
    labels: list[str] | None  # for a category; a number's bins are in rising order

    def means(self, values: Array) -> Array:
        """Each bin's mean, and last, that of the rows in none."""
        slots, size = self.codes % (self.n_bins + 1), self.n_bins + 1
        with np.errstate(invalid="ignore"):
            return np.asarray(np.bincount(slots, values, size) / np.bincount(slots, minlength=size))


class Effect(NamedTuple):
    column: int
    output: int  # that the column moves most
    cells: Array  # (n_rows,): the column as `Features.read` gives it
    values: Array  # (n_rows,): its contributions


class Pair(NamedTuple):
    first: Effect
    second: Effect
    bins: tuple[Bins, Bins]
    means: Array  # by the two bins: what both add beyond their effects alone; NaN for few rows
    share: float  # of the variance of all the effects


def bin_column(features: Features, column: int, cells: Array, n_bins: int) -> Bins:
    """Numbers by quantile, or a category's commonest levels, missing values among them."""
    is_missing = np.isnan(cells)
    if column in features.levels or features.type_of(column).kind == BOOLEAN:
        levels = features.levels.get(column, ["false", "true"])
        names = dict(enumerate(levels)) | {UNSEEN: "(unseen)", len(levels): "(missing)"}
        filled = np.where(is_missing, len(levels), cells).astype(int)
        present, inverse, counts = np.unique(filled, return_inverse=True, return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(n_bins, MOST_LEVELS)])
        codes = np.full(len(present), -1)
        codes[kept] = np.arange(len(kept))
        return Bins(codes[inverse], len(kept), [names.get(n, str(n)) for n in present[kept]])
    known = cells[~is_missing]
    edges = np.unique(known)
    if len(edges) > n_bins:
        edges = np.unique(np.quantile(known, np.arange(1, n_bins + 1) / n_bins, method="lower"))
    return Bins(np.where(is_missing, -1, np.searchsorted(edges, cells)), len(edges), None)


def column_effects(model: FittedNeuron, table: Table, count: int) -> tuple[list[Effect], Array]:
    """Those of the `count` columns that matter most in these rows, and all their contributions."""
    if not len(table):
        raise ValueError("X has no rows to show the effects on")
    size = min(_MOST_ROWS, _MOST_CELLS // (len(model.features.names) * model.target.n_outputs) + 64)
    table = table.take(splits.sample(np.arange(len(table)), size))
    values = contributions(model, table, table if model.reference is None else None, None)[0]
    if model.target.n_classes > 2:
        values -= values.mean(axis=2, keepdims=True)
    sizes = np.abs(values).mean(axis=0) / model.target.decision_units[1].clip(1e-300)
    ranked = [c for c in np.argsort(-sizes.sum(axis=1), kind="stable")[:count] if sizes[c].any()]
    cells, outputs = np.asarray(table.values[:, ranked], float).T, sizes[ranked].argmax(axis=1)
    effects = zip(ranked, outputs, cells, strict=True)
    return [Effect(int(c), int(o), own, values[:, c, o]) for c, o, own in effects], values


def strongest_pairs(features: Features, effects: list[Effect], values: Array) -> list[Pair]:
    """The pairs whose contributions vary with each other's value, strongest first.

    Each is measured on the output that its more important column moves most.
    """
    fine = {e.column: bin_column(features, e.column, e.cells, _FINE_BINS) for e in effects}
    coarse = {e.column: bin_column(features, e.column, e.cells, _PAIR_BINS) for e in effects}
    pairs = []
    for first, second in itertools.combinations(effects, 2):
        own, bins = values[:, :, first.output], (coarse[first.column], coarse[second.column])
        rest = sum(
            own[:, c] - fine[c].means(own[:, c])[fine[c].codes]
            for c in (first.column, second.column)
        )
        shape, inside = (
            (bins[0].n_bins, bins[1].n_bins),
            (bins[0].codes >= 0) & (bins[1].codes >= 0),
        )
        if min(shape) < 2 or not inside.any():
            continue
        rest, cells = np.asarray(rest)[inside], (bins[0].codes * shape[1] + bins[1].codes)[inside]
        means = Bins(cells, shape[0] * shape[1], None).means(rest)[:-1]
        by_chance = np.isfinite(means).sum() * np.var(rest - means[cells])
        total = len(own) * own.var(axis=0).sum() or 1.0
        share = (np.square(means[cells]).sum() - by_chance) / total
        means[np.bincount(cells, minlength=len(means)) < _FEWEST_ROWS] = np.nan
        if share > _LEAST_PAIR and np.isfinite(means).any():
            pairs.append(Pair(first, second, bins, means.reshape(shape), float(share)))
    return sorted(pairs, key=lambda pair: -pair.share)


def typical_line(features: Features, effect: Effect) -> tuple[Array, Array]:
    """For a number: its mean in each of many bins, and the mean contribution there."""
    bins = bin_column(features, effect.column, effect.cells, _FINE_BINS)
    return bins.means(np.nan_to_num(effect.cells))[:-1], bins.means(effect.values)[:-1]
