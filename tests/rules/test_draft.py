import numpy as np
import pytest

from numba_dnm.losses import loss_for
from numba_dnm.rules import cuts
from numba_dnm.rules.draft import Draft
from numba_dnm.rules.objective import Objective


@pytest.mark.parametrize("n_classes", [3, 8, 40])
def test_the_hessians_are_the_curvatures_summed_where_two_rules_fire(n_classes):
    rng = np.random.default_rng(0)
    wanted = rng.dirichlet(np.ones(n_classes), 256).T.astype(np.float32)
    objective = Objective(wanted, np.ones(256, np.float32), loss_for(n_classes), False, 0.5)
    rules = [(cuts.Test(input, 4, above=input % 2 == 0),) for input in range(5)]
    draft = Draft(objective, rng.integers(10, size=(256, 5), dtype=np.uint8), rules, np.zeros(5))
    curvatures = objective.curvatures(draft.point)
    expected = np.einsum("cr,ir,jr->cij", curvatures.astype(float), draft.fires, draft.fires)
    np.testing.assert_allclose(draft._hessians(curvatures), expected, rtol=1e-5)
