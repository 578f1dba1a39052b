"""Columns are dropped, and spellings merged, only where the target loses nothing."""

import itertools
import math
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import numba_dnm
from numba_dnm import train
from numba_dnm.inputs.association import _compute_log_rising_factorial
from numba_dnm.inputs.problem import Data
from numba_dnm.inputs.targets import fit_target
from numba_dnm.options import resolve

ROW_COUNT = 600
GENOTYPES = ["".join(pair) for pair in itertools.product(["aa", "Aa", "AA"], ["bb", "Bb", "BB"])]


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def fit_and_capture(X, y, **options):
    """Return the model and the joined text of `fit`'s warnings."""
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always")
        model = numba_dnm.fit(X, y, **{"epochs": 0, "random_state": 0, **options})
    return model, " ".join(str(record.message) for record in records)


def compute_r2(model, X, y):
    return 1 - np.mean((model.predict(X) - y) ** 2) / np.var(y)


@pytest.mark.parametrize(
    "spellings",
    [
        GENOTYPES,
        ["Polish", "polish"],
        ["MEN", "men", "women"],
        ["red", "red ", "blue"],
        ["inc", "inc.", "ltd"],
        ["x", "2", "2.0", "y"],
        ["NA", "?", "EU"],
    ],
)
def test_spellings_with_distinct_effects_stay_distinct(rng, spellings):
    codes = rng.integers(len(spellings), size=ROW_COUNT)
    X = pd.DataFrame({"text": np.array(spellings)[codes], "x": rng.normal(size=ROW_COUNT)})
    y = codes + 0.1 * rng.normal(size=ROW_COUNT)
    model, messages = fit_and_capture(X[:400], y[:400], epochs=None, effort="fast")
    assert model.features.levels[0] == sorted(spellings)
    assert compute_r2(model, X[400:], y[400:]) > 0.9
    assert not messages


@pytest.mark.parametrize("effect", ["interaction", "masked", "rare class"])
def test_spellings_with_indirect_effects_stay_distinct(rng, effect):
    is_upper, x = rng.random(ROW_COUNT) < 0.5, rng.normal(size=ROW_COUNT)
    y = {
        "interaction": np.where(is_upper, x, -x),
        "masked": 100 * x + is_upper,
        "rare class": is_upper & (rng.random(ROW_COUNT) < 0.1),
    }[effect]
    X = pd.DataFrame({"unit": np.where(is_upper, "MWH", "mwh"), "x": x})
    assert fit_and_capture(X, y)[0].features.levels[0] == ["MWH", "mwh"]


def test_spellings_of_one_number_are_levels_only_if_the_target_distinguishes_them(rng):
    codes = rng.integers(4, size=ROW_COUNT)
    X = pd.DataFrame({"version": np.array(["3.1", "3.10", "3.2", "3.9"])[codes]})
    noise = 0.1 * rng.normal(size=ROW_COUNT)
    model, messages = fit_and_capture(X, codes + noise, epochs=None, effort="fast")
    assert compute_r2(model, X, codes + noise) > 0.95
    assert "'version' is read as a category" in messages
    assert fit_and_capture(X, codes.clip(1) + noise)[0].input_names == ["version"]


def test_merged_rare_values_are_reported(rng):
    notes = [f"note {n}" if n % 3 else "fine" for n in range(ROW_COUNT)]
    model, messages = fit_and_capture(pd.DataFrame({"note": notes}), rng.normal(size=ROW_COUNT))
    assert model.input_names == ["note = fine"]
    assert "the rare values of 'note' are merged" in messages


def test_many_small_case_pairs_pool_their_evidence(rng):
    words = np.array([[f"code{n}x", f"CODE{n}X"] for n in range(60)]).ravel()
    codes = np.arange(480) % 120
    model, _ = fit_and_capture(pd.DataFrame({"code": words[codes]}), rng.normal(size=120)[codes])
    assert len(model.features.levels[0]) == 120


def test_integer_weights_count_as_evidence():
    X = pd.DataFrame({"genotype": GENOTYPES})
    model, _ = fit_and_capture(X, np.arange(9) + 0.5, sample_weight=np.full(9, 30))
    assert model.features.levels[0] == sorted(GENOTYPES)


def test_typing_variants_give_the_clean_model_and_a_warning(rng):
    clean = pd.DataFrame(
        {"smoker": rng.choice(["Yes", "No"], ROW_COUNT), "x": rng.random(ROW_COUNT)}
    )
    y = (clean.smoker == "Yes") + clean.x + rng.normal(size=ROW_COUNT)
    typed = clean.copy()
    typed.loc[::7, "smoker"] = typed.smoker[::7].str.lower() + " "
    typed.loc[::11, "smoker"] = clean.smoker[::11].str.upper()
    expected, clean_messages = fit_and_capture(clean, y, epochs=5)
    model, messages = fit_and_capture(typed, y, epochs=5)
    np.testing.assert_array_equal(model.predict(typed), expected.predict(clean))
    assert "counts as" in messages and "'smoker'" in messages and not clean_messages


def test_prediction_matches_each_training_spelling_to_its_level(rng):
    effects = {"AaBb": 0, "AaBb ": 0, "aabb": 1, "Yes": 2, "yes": 2, "red": 3, "red ": 4, "RED ": 4}
    X = pd.DataFrame({"text": rng.choice(list(effects), ROW_COUNT)})
    y = X.text.map(effects).to_numpy()
    model, _ = fit_and_capture(X, y, epochs=None, effort="fast", task="classification")
    assert len({"Yes", "yes"} & set(model.features.levels[0])) == 1
    assert (model.predict(X) == y).all()


@pytest.mark.parametrize(
    ("convert", "categorical"),
    [
        (lambda X: X.astype("category"), None),
        (lambda X: pl.from_pandas(X).cast(pl.Categorical), None),
        (lambda X: X, ["text", "name"]),
    ],
)
def test_declared_categories_are_final(rng, convert, categorical):
    spellings = ["Yes", "yes", "yes ", "Yes.", "1", "1.0"]
    X = pd.DataFrame({"text": rng.choice(spellings, 100), "name": [f"n{n}x" for n in range(100)]})
    model, messages = fit_and_capture(convert(X), rng.normal(size=100), categorical=categorical)
    assert model.features.levels[0] == sorted(spellings)
    assert len(model.features.levels[1]) == 100
    assert not messages


@pytest.mark.parametrize(
    "spellings",
    [GENOTYPES, ["Polish", "polish", "other"], ["3.1", "3.10", "3.2"], ["true", "TRUE", "false"]],
)
def test_files_keep_distinct_spellings(rng, spellings, run, tmp_path):
    codes = rng.integers(len(spellings), size=ROW_COUNT)
    y = codes + 0.1 * rng.normal(size=ROW_COUNT)
    path = tmp_path / "rows.csv"
    pd.DataFrame({"text": np.array(spellings)[codes], "y": y}).to_csv(path, index=False)
    frame = numba_dnm.read_table(path)
    assert fit_and_capture(frame[["text"]], frame.y)[0].features.levels[0] == sorted(spellings)
    flags = "--runs", 1, "--epochs", 1, "--n-jobs", 1, "--out", tmp_path / "model"
    assert not run(train, "--data", path, "--target", "y", *flags).status
    assert numba_dnm.load(tmp_path / "model").features.levels[0] == sorted(spellings)


def test_mixed_case_labels_in_a_file_stay_distinct(rng, run, tmp_path):
    frame = pd.DataFrame({"x": rng.random(200), "y": rng.choice(GENOTYPES, 200)})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    flags = "--runs", 1, "--epochs", 1, "--n-jobs", 1, "--out", tmp_path / "model"
    assert not run(train, "--data", tmp_path / "rows.csv", "--target", "y", *flags).status
    assert numba_dnm.load(tmp_path / "model").classes.tolist() == sorted(GENOTYPES)


def test_read_table_merges_typing_variants_and_leaves_ids_undeclared(rng, tmp_path):
    labels = rng.choice(["Yes", "No"], 200)
    typed = np.where(np.arange(200) < 40, np.char.add(np.char.lower(labels), " "), labels)
    columns = {"id": range(200), "name": [f"n{n}x" for n in range(200)], "x": rng.random(200)}
    pd.DataFrame({**columns, "label": typed}).to_csv(tmp_path / "rows.csv", index=False)
    with pytest.warns(UserWarning, match="counts as .* in column 'label'"):
        frame = numba_dnm.read_table(tmp_path / "rows.csv")
    assert frame.label.tolist() == labels.tolist()
    assert set(fit_and_capture(frame[list(columns)], frame.label)[0].left_out) == {"id", "name"}


@pytest.mark.parametrize("name", ["cycle_number", "id", "Unnamed: 0"])
@pytest.mark.parametrize("effect", ["trend", "period", "window", "masked", "interaction"])
def test_predictive_counter_is_kept(rng, name, effect):
    counter, x = np.arange(1, ROW_COUNT + 1), rng.normal(size=ROW_COUNT)
    y = {
        "trend": counter / 500 + x,
        "period": np.sin(counter / 4),
        "window": (counter > 280) & (counter < 310),
        "masked": 100 * x + counter / 500,
        "interaction": np.where(counter > 300, x, -x),
    }[effect]
    model, messages = fit_and_capture(pd.DataFrame({name: counter, "x": x}), y)
    assert model.input_names == [name, "x"]
    assert f"{name!r} looks like row numbers, but is kept" in messages


def test_predictive_counter_is_learned_from_a_file(rng, run, tmp_path):
    frame = pd.DataFrame({"cycle_number": np.arange(1, 301), "x": rng.normal(size=300)})
    y = 100 - 0.05 * frame.cycle_number + 0.3 * rng.normal(size=300)
    frame.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    flags = "--runs", 1, "--effort", "fast", "--n-jobs", 1, "--out", tmp_path / "model"
    assert not run(train, "--data", tmp_path / "rows.csv", "--target", "y", *flags).status
    assert compute_r2(numba_dnm.load(tmp_path / "model"), frame, y) > 0.95


def test_uninformative_columns_are_dropped_with_a_warning(rng):
    x = rng.normal(size=ROW_COUNT)
    notes = [f"note {n}" for n in rng.integers(2 * ROW_COUNT, size=ROW_COUNT)]
    X = pd.DataFrame({"id": np.arange(ROW_COUNT), "note": notes, "blank": np.nan, "x": x})
    model, messages = fit_and_capture(X, x + rng.normal(size=ROW_COUNT))
    assert model.left_out == {"id": "row numbers", "note": "an id or free text", "blank": "empty"}
    assert all(f"{name!r} ({reason})" in messages for name, reason in model.left_out.items())


def test_independent_columns_rarely_pass_the_tests():
    kept_count = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        spellings = rng.choice(["Yes", "yes", "No", "no "], 300, p=[0.48, 0.02, 0.48, 0.02])
        X = pd.DataFrame({"id": np.arange(300), "text": spellings, "x": rng.normal(size=300)})
        y = X.x + rng.normal(size=300)
        table = Data.read(X, y > 2.5 if seed % 2 else y, resolve({})).table
        kept_count += (not table.ids) + (len(table.levels[1]) > 2)
    assert kept_count <= 3


def test_long_tailed_category_is_kept_if_its_repeated_levels_predict(rng):
    codes = rng.permutation(np.append(np.arange(300) % 50, np.arange(50, 350)))
    X = pd.DataFrame({"seller": [f"s{code}x" for code in codes], "x": rng.normal(size=600)})
    model, _ = fit_and_capture(X, rng.normal(size=350)[codes])
    assert "seller mean target" in model.input_names


def test_repeated_entities_are_not_an_id(rng):
    codes = rng.integers(100, size=1500)
    X = pd.DataFrame({"product": [f"item{code}x" for code in codes], "price": codes % 37 / 3})
    model, _ = fit_and_capture(X, rng.integers(2, size=100)[codes])
    assert not model.left_out and len(model.features.levels[0]) == 100


@pytest.mark.parametrize(
    "levels",
    [
        [*map(str, range(400, 440)), "V45", "E880"],
        [*map(str, range(400, 440)), "OTHER"],
        [*(f"250.{n}" for n in range(11, 20)), *map(str, range(400, 430)), "V45"],
    ],
)
def test_numbers_mixed_with_codes_are_a_category(rng, levels):
    codes = rng.integers(len(levels), size=2000)
    X = pd.DataFrame({"diagnosis": np.array(levels)[codes]})
    y = codes % 2 + 0.05 * rng.normal(size=2000)
    model, messages = fit_and_capture(X[:1500], y[:1500], epochs=None, effort="fast")
    assert model.features.levels[0] == sorted(levels)
    assert compute_r2(model, X[1500:], y[1500:]) > 0.95
    assert "'diagnosis' is read as a category" in messages


@pytest.mark.parametrize(
    "labels",
    [
        ["2", "3", "4", "6", "7", "8", "9", "10", "12", "13", "14"],
        ["1.1", "1.10", "2.5"],
        [str(100 + 7 * n) for n in range(40)],
    ],
)
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
@pytest.mark.filterwarnings("ignore:the target's whole numbers")
def test_balanced_text_labels_are_classes(labels, container):
    target, _ = fit_target(container(labels * 20), resolve({}))
    assert target.classes.tolist() == sorted(labels)


def test_log_rising_factorial_matches_lgamma():
    starts, counts = np.array([1e-9, 0.3, 5, 200]), np.array([1, 7, 0, 1e6])
    expected = [math.lgamma(a + n) - math.lgamma(a) for a, n in zip(starts, counts, strict=True)]
    np.testing.assert_allclose(_compute_log_rising_factorial(starts, counts), expected, atol=1e-4)
