import numpy as np
import pandas as pd
import polars as pl
import pytest

import numba_dnm

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "size": RNG.normal(size=300).astype("f4"),
        "count": RNG.integers(9, size=300),
        "flag": RNG.random(300) < 0.5,
        "town": RNG.choice(["Oslo", "Rome", "Bern", "Riga", "Lima", None], 300),
        "code": RNG.choice(["01", "02", "10"], 300),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(900, size=300), "D"),
        "zone": RNG.integers(3, size=300),
        "share": [f"{n % 100}%" for n in range(300)],
    }
)
NEW = X[:12].assign(
    size=[np.nan, *X["size"][1:12]],
    town=[" oslo", "Paris", None, "", *X.town[4:12]],
    day=[pd.NaT, pd.Timestamp("2021-03-04 05:06:07.123456"), *X.day[2:12]],
    code=["1", "07", *X.code[2:12]],
)


@pytest.mark.filterwarnings("ignore:X has")
@pytest.mark.parametrize(
    "container", [pd.DataFrame, pl.from_pandas, lambda X: X.to_dict("records")]
)
@pytest.mark.parametrize(
    "columns", [list(X), ["size", "count"], ["town", "flag"], ["day"], ["zone", "size"]]
)
def test_a_few_rows_read_as_they_do_among_many(container, columns):
    coded = [name for name in columns if name == "zone"]
    model = numba_dnm.fit(X[columns], RNG.normal(size=300), epochs=0, categorical=coded)
    together = model.transform(container(NEW))
    for count in (1, 3):
        apart = [model.transform(container(NEW[n : n + count])) for n in range(0, 12, count)]
        np.testing.assert_array_equal(np.vstack(apart), together)


def test_one_row_is_checked_like_many():
    model = numba_dnm.fit(X, RNG.normal(size=300), epochs=0)
    with pytest.warns(UserWarning, match="Paris"):
        model.predict(NEW[1:2])
    with pytest.raises(ValueError, match="infinity"):
        model.predict(X[:1].assign(size=np.inf))
    with pytest.raises(ValueError, match="percentages"):
        model.predict(X[:1].assign(share=45))
    with pytest.raises(ValueError, match=r"X.to_frame\(\).T for one row"):
        model.predict(X.iloc[0])
    assert model.predict(X.iloc[0].to_frame().T) == model.predict(X[:1])
