import csv
import io
import runpy

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from tests.export import samples


def module_of(predictor, folder):
    predictor.export(folder / "m.py")
    return runpy.run_path(str(folder / "m.py"))


@pytest.fixture(scope="module")
def predict_proba(tmp_path_factory):
    return module_of(samples.model("two"), tmp_path_factory.mktemp("python"))["predict_proba"]


def as_csv(frame):
    return csv.DictReader(io.StringIO(frame.to_csv(index=False, float_format="%g")))


@pytest.mark.parametrize(
    "rows_of",
    [
        lambda frame: frame.to_numpy(),
        lambda frame: frame.itertuples(index=False),
        lambda frame: (row for _, row in frame.iloc[:, ::-1].iterrows()),
        lambda frame: frame.convert_dtypes().astype(object).to_numpy().tolist(),
        lambda frame: frame.drop(columns="constant").assign(extra=1).to_dict("records"),
        as_csv,
    ],
    ids=["array", "tuples", "reordered series", "pandas NA", "other keys", "csv"],
)
def test_rows_in_every_form(rows_of, predict_proba):
    frame = samples.new_patients()[:40]
    expected = samples.model("two").predict_proba(frame)
    assert np.abs(list(map(predict_proba, rows_of(frame))) - expected).max() < 1e-4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: {**row, "age": "old"}, "'age' takes numbers, not 'old'"),
        (lambda row: {**row, "age": float("inf")}, "'age' holds an infinity"),
        (lambda row: {"dose": 1}, r"lacks the columns \['age'"),
        (lambda row: [1, 2], "sequence of 7 values"),
    ],
)
def test_bad_rows_are_refused(change, message, predict_proba):
    with pytest.raises(ValueError, match=message):
        predict_proba(change(samples.patients()[0].iloc[0].to_dict()))


def test_times(tmp_path):
    days = pd.date_range("2024-01-01", periods=60, freq="h")
    frame = pd.DataFrame(
        {"at": days, "zoned": days.tz_localize("Asia/Tokyo"), "for": days - days[0]}
    )
    model = numba_dnm.fit(frame, np.arange(60) / 7, n_dendrites=4, epochs=50, random_state=0)
    predict = module_of(model, tmp_path)["predict"]
    from_numpy = zip(frame["at"].to_numpy(), frame["zoned"], frame["for"].to_numpy(), strict=True)
    for rows in (frame.to_dict("records"), from_numpy):
        assert list(map(predict, rows)) == pytest.approx(model.predict(frame), abs=1e-4)


@pytest.mark.parametrize("labels", [[False, True], [3, 7], [0.5, 1.5], ["1", "2"]])
def test_labels_keep_their_type(labels, tmp_path):
    X = np.arange(20.0)[:, None]
    model = numba_dnm.fit(X, np.repeat(labels, 10), n_dendrites=4, epochs=50, random_state=0)
    assert repr(module_of(model, tmp_path)["LABELS"]) == repr(labels)


def test_cells_are_read_as_the_library_reads_them(tmp_path):
    days = pd.date_range("2024-01-01", periods=60)
    frame = pd.DataFrame(
        {
            "day": days.strftime("%m/%d/%y"),
            "share": [f"{n * 7 % 60}%" for n in range(60)],
            "price": [f"{1000 + n * 13 % 60 * 50:,} kr" for n in range(60)],
        }
    )
    model = numba_dnm.fit(
        frame, np.arange(60) / 7, n_dendrites=4, l1=0.0, epochs=20, random_state=0
    )
    predict = module_of(model, tmp_path)["predict"]
    frame.loc[3, "price"], frame.loc[4, "day"] = "?", "2024-02-03"
    assert list(map(predict, as_csv(frame))) == pytest.approx(model.predict(frame), abs=1e-4)
    for change in ({"share": 45}, {"share": "45"}, {"day": 1.7e9}, {"price": "5 kg"}):
        with pytest.raises(ValueError, match=f"column '{next(iter(change))}' takes"):
            predict(frame.iloc[0].to_dict() | change)
