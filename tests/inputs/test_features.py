import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from numba_dnm import fit
from numba_dnm.inputs.problem import Data, prepare
from numba_dnm.options import resolve

RNG = np.random.default_rng(0)
N = 300
FRAME = pd.DataFrame(
    {
        "age": np.where(RNG.random(N) < 0.1, np.nan, RNG.normal(50, 10, N)),
        "smoker": RNG.random(N) < 0.3,
        "city": RNG.choice(["Oslo", "Köln", "Lyon", None], N),
        "zip": RNG.choice(["01", "02", "10"], N),
        "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 10**7, N), "s"),
        "id": [f"p{number}" for number in range(N)],
        "same": 1.0,
        "empty": np.nan,
    }
)
Y = (FRAME.city == "Oslo") | FRAME.age.isna()


def quick(X, y=Y, **options):
    return fit(X, y, **{"epochs": 0, "random_state": 0, **options})


@pytest.fixture(scope="module")
def model():
    """Dense, so that it lists each input once."""
    return fit(FRAME, Y, n_dendrites=32, random_state=0)


def test_each_kind_of_column_gets_its_inputs(model):
    assert model.input_names == [
        *(
            "age",
            "smoker",
            "seen",
            "same",
            "seen weekday",
            "seen hour",
            "city = Köln",
            "city = Lyon",
            "city = Oslo",
        ),
        *("zip = 01", "zip = 02", "zip = 10", "age is missing", "city is missing"),
    ]
    assert model.left_out == {"id": "an id or free text", "empty": "empty"}
    assert (model.predict(FRAME) == Y).all()
    importance = dict(zip(model.feature_names, model.feature_importances_, strict=True))
    assert importance["age"] + importance["city"] > 0.9
    assert importance["same"] == importance["id"] == 0


def test_columns_are_matched_by_name(model):
    shuffled = FRAME.iloc[:, ::-1].drop(columns="id").assign(extra=[[]] * N)
    np.testing.assert_array_equal(model.transform(shuffled), model.transform(FRAME))
    with pytest.raises(ValueError, match="missing: 'age'"):
        model.predict(FRAME.rename(columns={"age": "Alter"}))


def test_a_frame_for_a_model_of_arrays_is_never_silently_positional():
    model = quick(FRAME[["age", "same"]].to_numpy())
    with pytest.warns(UserWarning, match="by position"):
        model.predict(FRAME[["same", "age"]])


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).with_columns(pl.col("city").cast(pl.Categorical)),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype({"city": "category", "zip": "category"}),
        lambda frame: frame.astype(object),
        lambda frame: frame.to_numpy(),
        lambda frame: frame.to_numpy().tolist(),
        lambda frame: frame.assign(seen=frame.seen.dt.tz_localize("UTC")),
    ],
)
def test_every_container_gives_the_same_inputs(model, convert):
    X = convert(FRAME)
    np.testing.assert_array_equal(model.transform(X), model.transform(FRAME))
    np.testing.assert_array_equal(quick(X).transform(X), model.transform(FRAME))


def test_every_layout_gives_the_same_model(tmp_path):
    X = np.random.default_rng(1).integers(0, 100, (N, 4)).astype(float)
    np.save(tmp_path / "X.npy", X)
    layouts = [np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], X.astype(">f8"), X.astype("u1")]
    for other in [*layouts, X.astype(np.float32), np.load(tmp_path / "X.npy", mmap_mode="r")]:
        np.testing.assert_array_equal(quick(other, epochs=2).w, quick(X, epochs=2).w)


@pytest.mark.parametrize("scaling", ["robust", "minmax", "none"])
def test_unseen_levels_and_new_gaps_are_the_average(scaling):
    X = FRAME[["smoker", "zip", "seen"]].assign(plan=np.where(np.arange(N) % 5, "long", "short"))
    model = quick(X, scaling=scaling, dtype="float64")
    rows = pd.DataFrame({"smoker": None, "zip": ["99", None], "seen": pd.NaT, "plan": ["m2m", "?"]})
    average = model.transform(X).mean(axis=0)
    np.testing.assert_allclose(model.transform(rows), [average, average], 1e-6, 1e-6)


def test_a_code_may_have_lost_its_zero(model):
    inputs = model.transform(FRAME[:1].assign(zip=1))
    np.testing.assert_array_equal(inputs, model.transform(FRAME[:1].assign(zip="01")))


def test_letter_case_and_spaces_make_no_new_level(model):
    sloppy = FRAME.assign(city=FRAME.city.str.upper() + " ")
    np.testing.assert_array_equal(model.transform(sloppy), model.transform(FRAME))


def test_reading_twice_keeps_unseen_levels_and_gaps_apart(model):
    once = model.features.read(FRAME[:2].assign(city=["Pisa", None]))
    np.testing.assert_array_equal(model.features.read(once).values, once.values)


def test_a_stray_word_is_an_error_not_a_category(model):
    ages = FRAME.age.astype(object)
    ages[7] = "forty"
    for use in (quick, model.predict):
        with pytest.raises(ValueError, match=r"'age' holds numbers, but row 7 .* 'forty'"):
            use(FRAME.assign(age=ages))


def test_a_common_mark_among_numbers_is_an_error_too():
    with pytest.raises(ValueError, match=r"'age' holds numbers, but row 0 .* 'tbd'"):
        quick(FRAME.assign(age=np.where(np.arange(N) % 3, FRAME.age.astype(str), "tbd")))


def test_times_periods_and_durations_are_numbers():
    seen = FRAME.seen
    times = {"time": seen.dt.time, "day": seen.dt.to_period("D"), "wait": seen - seen[0]}
    assert quick(pd.DataFrame(times).astype({"wait": object})).input_names == [
        *times,
        "day weekday",
    ]


@pytest.mark.parametrize("categorical", [[1], ["1"], [True, False]])
def test_categorical_takes_labels_before_places_and_masks(categorical):
    frame = pd.DataFrame({1: np.arange(N) % 3, 0: np.arange(N) % 4})
    model = quick(frame, categorical=categorical)
    assert model.input_names == ["0", "1 = 0", "1 = 1", "1 = 2"]
    assert model.transform(frame)[:3, 1:].argmax(axis=1).tolist() == [0, 1, 2]


def test_categorical_overrules_the_guess():
    model = quick(
        pd.DataFrame({"code": np.arange(N) % 3, "id": FRAME.id}), categorical=["code", "id"]
    )
    assert model.input_names[:4] == ["code = 0", "code = 1", "code = 2", "id = p0"]


def test_an_infinity_at_prediction_is_named(model):
    with pytest.raises(ValueError, match="'age' holds an infinity"):
        model.predict(FRAME.assign(age=np.inf))


@pytest.mark.parametrize(("offset", "scale"), [(1.7e9, 1), (0, 1e-9), (0, 1e200), (-5, 1e-3)])
def test_scale_and_offset_cost_no_resolution(offset, scale):
    x = np.arange(N, dtype=float)[:, None] ** 1.5
    moved = offset + scale * x
    np.testing.assert_allclose(quick(moved).transform(moved), quick(x).transform(x), atol=1e-4)


def test_an_outlier_does_not_flatten_the_rest():
    x = np.append(np.linspace(0, 1, N - 1), 1e12)[:, None]
    inputs = quick(x).transform(x)
    assert inputs[:-1].std() > 0.9 and inputs.max() < 4


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(-1e299, 1e299) | st.integers(-2, 2).map(float), min_size=2, max_size=40))
def test_ramps_are_monotone_and_bounded(values):
    x = np.array(values)[:, None]
    probes = np.sort(np.concatenate([x, x / 3, [[-1e308], [1e308]]]), axis=0)
    inputs = quick(x, np.arange(len(x)) % 2).transform(probes)[:, 0]
    assert (np.diff(inputs) >= 0).all() and (np.abs(inputs) < 10).all()


def test_a_rare_value_beyond_the_sample_still_counts():
    x = np.zeros((50_000, 1))
    x[12_345] = 1
    low, high = quick(x, np.arange(len(x)) % 2).transform([[0], [1]])[:, 0]
    assert high - low > 1


def test_a_rarely_filled_column_keeps_its_resolution():
    x = np.full((50_000, 1), np.nan)
    x[::2500, 0] = np.arange(20)
    inputs = quick(x, np.arange(len(x)) % 2).transform(x[::2500])[:, 0]
    assert (np.diff(inputs) > 0).all()


def test_rare_amounts_keep_their_order_wherever_they_stand():
    x = np.zeros((100_000, 1))
    x[7::10_000, 0] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 1e6]
    for rows in (x, x[::-1]):
        zero, one, nine = quick(rows, np.arange(len(x)) % 2).transform([[0], [1], [9]])[:, 0]
        assert nine - zero > 0.5 and zero < one < nine


def test_replaced_parameters_are_used(model):
    changed = copy.copy(model)
    changed.predict(FRAME)
    changed.parameters = model.parameters._replace(soma_weights=0 * model.soma_weights)
    assert (
        np.ptp(changed.predict_proba(FRAME)[:, 0]) == 0 < np.ptp(model.predict_proba(FRAME)[:, 0])
    )
    with pytest.raises(ValueError, match="read-only"):
        changed.soma_weights[0] = 1


def test_free_text_keeps_its_stock_answer():
    notes = FRAME[["id"]].where(FRAME.smoker | Y, "none")
    assert quick(notes).input_names == ["id = none"]


def test_codes_in_place_of_text_are_refused(model):
    with pytest.raises(ValueError, match="'city' holds numbers, but in training"):
        model.predict(FRAME.assign(city=1))


def test_no_scaling_leaves_numbers_alone():
    X = np.array([[-3.0], [1e-9], [8.0], [np.nan]])
    model = quick(X, [0, 1, 0, 1], scaling="none", dtype="float64")
    np.testing.assert_array_equal(model.transform(X), [[-3, 0], [1e-9, 0], [8, 0], [1e-9, 1]])


@pytest.mark.parametrize("case", ["plain", "missing", "empty", "fortran", "float64", "minmax"])
def test_training_shares_the_array_only_if_encoding_would_copy_it(case):
    X = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
    X[{"missing": 4, "empty": slice(None)}.get(case, slice(0)), 1] = np.nan
    X = {"fortran": np.asfortranarray(X), "float64": X.astype(float)}.get(case, X)
    options = resolve({"preset": "paper", "scaling": "minmax" if case == "minmax" else "none"})
    problem = prepare(Data.read(X, X[:, 0] > 0, options), options)
    assert np.shares_memory(problem.rows.inputs, X) == (case == "plain")
    np.testing.assert_array_equal(problem.rows.inputs, problem.features.transform(X, np.float32))
