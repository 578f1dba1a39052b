import numpy as np
import pandas as pd

import numba_dnm


def test_rs_row_names_are_left_out_of_a_shuffled_part_of_a_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"rownames": rng.permutation(200)[:150] + 1, "x": rng.normal(size=150)})
    assert list(numba_dnm.fit(X, X.x > 0, preset="paper", epochs=0).left_out) == ["rownames"]
