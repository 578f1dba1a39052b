import io
import json

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from numba_dnm import forecast, predict


@pytest.fixture
def sales(tmp_path):
    rng, months = np.random.default_rng(0), pd.date_range("2015-01", periods=72, freq="MS")
    values = 50 + np.arange(72) + 10 * np.sin(np.arange(72) * np.pi / 6) + rng.normal(size=72)
    frame = pd.DataFrame({"month": months, "sales": values})
    frame.to_csv(tmp_path / "sales.csv", index=False)
    return frame, ("--data", tmp_path / "sales.csv", "--target", "sales", "--horizon", 6)


def test_it_prints_a_backtest_then_the_forecast(run, sales, tmp_path):
    status, out, _ = run(forecast, *sales[1], "--plot", tmp_path / "f.png")
    assert status == 0 and (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")
    assert all(
        word in out for word in ("MAE", "RMSE", "sMAPE", "MASE", "last value", "last season")
    )
    printed = pd.read_csv(io.StringIO(out[out.index("month,forecast") :]))
    assert printed["month"].tolist() == [f"2021-0{month}-01" for month in range(1, 7)]
    same = numba_dnm.fit_forecaster(sales[0], 6, random_state=0)
    assert printed["upper"].tolist() == pytest.approx(same.forecast_interval()["upper"].tolist())

    assert "month,forecast" not in run(forecast, *sales[1], "--out", tmp_path / "f.csv").out
    assert pd.read_csv(tmp_path / "f.csv").equals(printed)
    run(forecast, *sales[1], "--out", tmp_path / "f.dnm")
    assert numba_dnm.load(tmp_path / "f.dnm").forecast().equals(same.forecast())
    assert "is a forecaster" in run(predict, tmp_path / "f.dnm", tmp_path / "sales.csv").err


def test_the_backtest_matches_one_by_hand(run, sales):
    y = sales[0]["sales"].to_numpy()
    found = json.loads(run(forecast, *sales[1], "--origins", 2, "--json").out)["backtest"]
    assert found["steps_back"] == [12, 6]
    early = numba_dnm.fit_forecaster(y[:60], 6, 12, random_state=0)
    methods = {
        "forecast": np.append(early.forecast(), early.forecast(y[:66])),
        "last value": np.repeat(y[[59, 65]], 6),
        "last season": y[48:60],
    }
    units = np.repeat([np.abs(y[12:end] - y[: end - 12]).mean() for end in (60, 66)], 6)
    for name, values in methods.items():
        errors = np.abs(values - y[60:])
        assert found["scores"][name] == pytest.approx(
            {
                "mae": errors.mean(),
                "rmse": np.sqrt(np.mean(errors**2)),
                "smape": np.mean(200 * errors / (values + y[60:])),
                "mase": np.mean(errors / units),
            }
        )


def test_series_names_stay_text(run, sales, tmp_path):
    frame = pd.concat([sales[0].assign(shop=name) for name in ("=1+1", 'a,"b" $x$')])
    frame.to_csv(tmp_path / "sales.csv", index=False)
    assert "--series" in run(forecast, *sales[1]).err
    files = "--out", tmp_path / "f.csv", "--plot", tmp_path / "f.svg"
    assert run(forecast, *sales[1], "--series", "shop", *files).status == 0
    assert pd.read_csv(tmp_path / "f.csv")["shop"].unique().tolist() == ["'=1+1", 'a,"b" $x$']


def test_a_bare_column_is_forecast_by_steps(run, tmp_path):
    (tmp_path / "y.txt").write_text("".join(f"{2 * n}\n" for n in range(6)))
    status, out, err = run(forecast, "--data", tmp_path / "y.txt", "--horizon", 2)
    assert status == 0 and "too short for a backtest" in out and "oldest first" in err
    found = pd.read_csv(io.StringIO(out[out.index("step,") :]))
    assert found["forecast"].tolist() == pytest.approx([12, 14])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--time", "day"], "--time names 'day'"),
        (["--season", 100], "too short for --season 100"),
        (["--time", "sales"], "two roles"),
        (["--plot", "f.bmp"], ".png"),
        (["--out", "f.xlsx"], "CSV"),
    ],
)
def test_mistakes_get_one_line(run, sales, more, message):
    status, _, err = run(forecast, *sales[1], *more)
    assert status == 2 and message in err


def test_the_input_is_never_overwritten(run, sales):
    assert "is an input" in run(forecast, *sales[1], "--out", sales[1][1]).err


def test_a_spreadsheets_day_numbers_are_pointed_out(run, sales, tmp_path):
    frame = sales[0].rename(columns={"month": "date"}).assign(date=45292 + np.arange(72))
    frame.to_csv(tmp_path / "sales.csv", index=False)
    assert "spreadsheet's dates" in " ".join(run(forecast, *sales[1]).err.split())


def test_a_series_of_zeros_adds_nothing_to_the_percentage_error(run, tmp_path):
    shops = {"shut": np.zeros(36), "open": 100 + 2.0 * np.arange(36)}
    pd.DataFrame(shops).melt().to_csv(path := tmp_path / "shops.csv", index=False)
    flags = "--target", "value", "--series", "variable", "--horizon", 2, "--seed", 0
    _, out, _ = run(forecast, "--data", path, *flags, "--json")
    assert json.loads(out)["backtest"]["scores"]["forecast"]["smape"] < 1
