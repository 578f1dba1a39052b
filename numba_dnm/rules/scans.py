"""The compiled loops of the search for hard rules."""

from numba_dnm._util.types import Array
from numba_dnm.kernels.cpu.compiling import kernel
from numba_dnm.kernels.cpu.lanes import LANES, load, store
from numba_dnm.kernels.cpu.machine import at


@kernel
def count_edges_below(values: Array, edges: Array, bins: Array) -> None:
    """values (rows, inputs), edges (inputs, cuts) -> bins (rows, inputs)."""
    for i in range(len(edges)):
        for row in range(len(values)):
            value, count = values[row, i], 0
            for cut in range(edges.shape[1]):
                count += value > edges[i, cut]
            bins[row, i] = count


@kernel
def add_by_pairs(values: Array, fires: Array, firing: Array, sums: Array) -> None:
    """Add each row's values to the sums of all pairs of rules that fire on it together.

    values (rows, width), in whole vectors; fires (rules, rows); firing (rules,), to work in
    -> sums (rules, rules, width), on and below the diagonal.
    """
    n_rules, width = len(fires), values.shape[1]
    for row in range(len(values)):
        count = 0
        for rule in range(n_rules):
            firing[count] = rule
            count += fires[rule, row] > 0
        for first in range(0, width, LANES):
            own = load(values, row * width + first)
            for i in range(count):
                line = at(sums, firing[i] * n_rules * width + first)
                for j in range(i + 1):
                    store(line, firing[j] * width, load(line, firing[j] * width) + own)


@kernel
def best_test(
    bins: Array,
    rows: Array,
    residual: Array,
    curvature: Array,
    penalties: Array,
    directions: Array,
    sign: float,
    ridge: float,
    sums: Array,
) -> tuple[float, int, int, bool]:
    """The test that best narrows `rows`: its gain less its penalty, its input, cut and side.

    bins (rows, inputs); residual and curvature (rows,), where the residuals sum to 0;
    penalties (inputs, cuts); sums (inputs, cuts + 1, 2), zeros to work in.
    The weight must have the `sign`, and for a test above that of `directions`; 0 leaves it free.
    """
    n_inputs, n_cuts = penalties.shape
    all_curvature = rows_residual = rows_curvature = 0.0
    for row in range(len(curvature)):
        all_curvature += curvature[row]
    for row in rows:
        own_residual, own_curvature = residual[row], curvature[row]
        rows_residual += own_residual
        rows_curvature += own_curvature
        for i in range(n_inputs):
            index = bins[row, i]
            sums[i, index, 0] += own_residual
            sums[i, index, 1] += own_curvature
    best, per_curvature = (-1.0, 0, 0, False), 1 / all_curvature
    for i in range(n_inputs):
        low_residual = low_curvature = 0.0
        for cut in range(n_cuts):
            low_residual += sums[i, cut, 0]
            low_curvature += sums[i, cut, 1]
            for above in range(2):
                x = rows_residual - low_residual if above else low_residual
                m = rows_curvature - low_curvature if above else low_curvature
                spread = 2 * (max(m * (1 - m * per_curvature), 0.0) + ridge)
                is_allowed = x * sign >= 0 and x * directions[i] * (2 * above - 1) >= 0
                if is_allowed and x * x > (best[0] + penalties[i, cut]) * spread:
                    best = x * x / spread - penalties[i, cut], i, cut, above == 1
    return best
