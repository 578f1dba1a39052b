"""Rows in any order, with times that may skip, placed on an even grid for each series."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array
from numba_dnm.forecasting.spacing import DAYS, MONTHS, Spacing

_JITTER = 0.2  # of a step
_MOST_STEPS_PER_ROW = 12


class Timeline(NamedTuple):
    spacing: Spacing
    ticks: Array  # (n_rows,): each row's step in its series, from 0
    clock: Array  # (n_rows,): its time as `Spacing.after` takes it


def place(
    codes: Array,
    times: Array,
    local: Array | None,
    spacing: Spacing | None,
    name_row: Callable[[int], str],
) -> Timeline:
    """`codes` gives each row's series. With no `spacing`, the times show it."""
    order = np.lexsort((times, codes))
    follows = np.append(False, np.diff(codes[order]) == 0)

    def refuse(is_wrong: Array, *problem: object) -> None:
        if is_wrong.any():
            raise InputError(name_row(order[is_wrong.argmax()]), *problem)

    advice = "sum or average such rows"
    several = [", or name the column that tells series apart with ", Option("series", ...)]
    repeats = follows & (np.diff(times[order], prepend=np.nan) == 0)
    refuse(repeats, f" has more than one row: {advice}", *several * (not codes.any()))
    if spacing is None:
        if not follows.any():
            raise ValueError("every series has only one row, which is too short to forecast")
        spacing = Spacing.find(times[order], local if local is None else local[order], follows)
    gaps = np.diff(spacing.positions(times, local)[order], prepend=0) * follows
    steps = np.round(gaps)
    uneven = f"most rows are {spacing}. Resample them to even steps"
    refuse(follows & ~(abs(gaps - steps) <= _JITTER), f" falls between two steps: {uneven}")
    refuse(follows & (steps == 0), f" shares its step with the row before: {uneven}")
    steps = np.nan_to_num(steps)
    if follows.any() and steps[follows].min() > 1:
        raise ValueError(f"the forecaster learned from rows that are {spacing}, but these are not")
    if steps.sum() > _MOST_STEPS_PER_ROW * len(steps):
        problem = (
            f" comes {steps.max():.0f} steps after the row before, though others are {spacing}"
        )
        refuse(steps == steps.max(), problem, ": correct it, or leave out the earlier rows")
    totals = steps.cumsum().astype(np.int64)
    ticks = np.empty_like(totals)
    ticks[order] = totals - np.maximum.accumulate(totals * ~follows)
    is_local = local is not None and spacing.unit in (DAYS, MONTHS)
    return Timeline(spacing, ticks, np.asarray(local if is_local else times))
