"""The part of each series that its known inputs explain in a straight line.

It is taken out first, or a promotion in the window would pass for noise or for a season. The neuron
sees the inputs too, and learns what a line cannot.
"""

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.forecasting.panel import FURTHEST, Panel, Rows
from numba_dnm.inputs.column_types import DATE
from numba_dnm.inputs.tables import Table

_MOST_LEVELS = 30
_DOUBT = 2.0  # the fit is dropped where its F statistic is no more than this


def _regressors(known: Table, rows: slice, n_past: int) -> Array:
    """Numbers about their past mean, and an indicator for each of a category's commonest levels."""
    columns = [np.zeros(rows.stop - rows.start)]
    for index, values in enumerate(known.values[rows].T):
        past = values[:n_past][~np.isnan(values[:n_past])]
        if index in known.levels:
            counts = np.bincount(past.astype(np.int64))
            common = np.argsort(-counts, kind="stable")[1:_MOST_LEVELS]
            columns += [values == level for level in common if counts[level]]
        elif len(past) and getattr(known.types.get(index), "kind", None) != DATE:
            columns.append(np.nan_to_num(values - past.mean()) / (past.std() or 1))
    return np.array(columns, float).T


def _changes(values: Array, season: int) -> Array:
    """Without trend or season, so that two series that merely both rise do not seem related."""
    changes = np.diff(values, axis=0)
    return changes[season:] - changes[:-season] if season > 1 else changes


def known_effects(panel: Panel, season: int) -> Array:
    """(n_times,), fitted for each series on its values before its end."""
    effects = np.zeros(len(panel.values))
    if panel.known is None:
        return effects
    stops = np.append(panel.starts[1:], len(effects))
    for start, end, stop in zip(panel.starts, panel.ends, stops, strict=True):
        regressors = _regressors(panel.known, slice(start, stop), end - start)
        x, y = (
            _changes(each, season) for each in (regressors[: end - start], panel.values[start:end])
        )
        x, y = x[~np.isnan(y)], y[~np.isnan(y)]
        if len(y) < regressors.shape[1] + 3:
            continue
        # A regressor that the season or the trend explains has next to no changes left.
        x = x * (np.abs(x).max(axis=0) > 1e-6)
        slopes, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-4)
        explained, left = np.sum((x @ slopes) ** 2), np.sum((y - x @ slopes) ** 2)
        if explained:
            share = 1 - _DOUBT * rank * left / (len(y) - rank) / explained
            effects[start:stop] = regressors @ slopes * max(share, 0)
    return effects


def with_known(rows: Rows, panel: Panel, effects: Array, targets: Array) -> Rows:
    """Rows of a series without its `effects`, with those and the known inputs put in."""
    (table, base, scale), known = rows, panel.known
    if known is None:
        return rows
    width, effect = table.values.shape[1], (effects[targets] / scale).clip(-FURTHEST, FURTHEST)
    table = Table(
        np.column_stack([table.values, known.values[targets], effect]),
        [*(table.names or ()), *(f"known: {name}" for name in known.names or ()), "known effect"],
        {width + index: levels for index, levels in known.levels.items()},
        {width + index: found for index, found in known.types.items()},
    )
    return Rows(table, base + effects[targets], scale)
