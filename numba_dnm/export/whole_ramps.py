"""Ramps in whole numbers: height + ((cell - knot) >> shift)·gain >> 16, from a ragged table."""

from collections.abc import Sequence

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.export import c_text
from numba_dnm.export.whole_columns import WholeColumns
from numba_dnm.inputs.encodings import Ramps


def tables(
    ramps: Ramps, slots: Sequence[int], columns: WholeColumns, scale: float
) -> dict[str, Array]:
    """`slots` has each ramp's index in x, and an input is `scale` times its value."""
    curves = []
    for slot, knots, heights in zip(slots, ramps.knots.T, ramps.heights.T, strict=True):
        whole, exact = (
            np.unique(columns.scaled(knots, slot)),
            knots * 10.0 ** columns.slots[slot].power,
        )
        own = np.rint(scale * np.interp(whole, exact, heights)).astype(np.int64)
        widths = np.diff(whole, append=whole[-1] + 1)
        shifts = np.maximum(np.frexp(widths)[1] - 16, 0)
        gains = np.rint(np.diff(own, append=own[-1]) * 2.0 ** (16 + shifts) / widths)
        curves.append((whole, own, gains, shifts))
    knots, heights, gains, shifts = map(np.concatenate, zip(*curves, strict=True))
    return {
        "columns": c_text.smallest(slots),
        "if_missing": np.rint(scale * ramps.if_missing).astype(np.int16),
        "sizes": c_text.smallest([len(curve[0]) for curve in curves]),
        "knots": columns.precision.reals(knots),
        "heights": heights.astype(np.int16),
        "gains": gains.astype(np.uint32),
        **({"shifts": shifts.astype(np.uint8)} if columns.precision.n_bytes > 2 else {}),
    }


def inputs(own: dict[str, Array], x: Array, missing: int) -> Array:
    """(n_rows, n_ramps): what the C code gives with the tables `own`."""
    own = {key: table.astype(np.int64) for key, table in own.items()}
    results, shifts = [], own.get("shifts", 0 * own["gains"])
    for slot, size, end, if_missing in zip(
        own["columns"], own["sizes"], own["sizes"].cumsum(), own["if_missing"], strict=True
    ):
        knots = own["knots"][end - size : end]
        cells = np.maximum(x[:, slot], knots[0])
        k = end - size + np.searchsorted(knots, cells, "right") - 1
        rises = ((cells - own["knots"][k]) >> shifts[k]) * own["gains"][k] >> 16
        results.append(np.where(x[:, slot] == missing, if_missing, own["heights"][k] + rises))
    return np.column_stack(results)
