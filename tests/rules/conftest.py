import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def patients():
    """Numbers on three scales, gaps, a boolean and categories, one of them with awkward text."""
    rng, n = np.random.default_rng(0), 900
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 90, n),
            "smoker": rng.choice(["yes", "no"], n),
            "dose (g)": rng.random(n) * 4e-6,
            "weight": np.where(rng.random(n) < 0.2, np.nan, rng.normal(75, 12, n).round(1)),
            "ward": rng.choice(np.array(['a" AND b', "$x^$", "east\nwing", None]), n),
            "insured": rng.random(n) < 0.5,
        }
    )
    risk = (
        2.0 * ((X.age > 61) & (X.smoker == "yes"))
        + 1.5 * (X["dose (g)"] > 3e-6)
        + 1.5 * (X.ward == 'a" AND b')
        + 1.2 * X.weight.isna()
        + 1.2 * (X.weight > 85)
        - 1.0 * X.insured
    )
    return X, (risk + rng.normal(0, 0.3, n)).to_numpy()
