import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from numba_dnm import DNMClassifier, DNMRegressor, datasets, fit

X, Y = datasets.load("vertebral")


@parametrize_with_checks(
    [DNMClassifier(), DNMRegressor()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "training draws rows at random"
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_an_estimator_is_fit_in_a_wrapper():
    frame = pd.DataFrame(X).add_prefix("c").assign(kind=["a", "b"] * 155)
    estimator = pickle.loads(pickle.dumps(DNMClassifier(random_state=3).fit(frame, Y)))
    expected = fit(frame, Y, random_state=3).predict_proba(frame)
    np.testing.assert_array_equal(estimator.predict_proba(frame.iloc[:, ::-1]), expected)
    assert list(estimator.feature_names_in_) == list(frame)
    assert estimator.feature_importances_.argmax() == 5  # the grade of spondylolisthesis


def test_a_list_of_dicts_trains_like_its_frame():
    frame = pd.DataFrame({"size": np.arange(60) % 7, "town": ["Oslo", "Rome", "Bern"] * 20})
    rows, price = frame.to_dict("records"), frame["size"] * np.where(frame.town == "Oslo", 2.5, 1)
    by_frame, by_rows = (DNMRegressor(random_state=0).fit(X, price) for X in (frame, rows))
    np.testing.assert_array_equal(by_rows.predict(tuple(rows)), by_frame.predict(frame))
    assert list(by_rows.feature_names_in_) == ["size", "town"]


def test_pipelines_searches_and_calibration():
    pipeline = make_pipeline(StandardScaler(), DNMClassifier(preset="paper", random_state=0))
    search = GridSearchCV(pipeline, {"dnmclassifier__epochs": [0, 300]}, n_jobs=2).fit(X, Y)
    assert search.best_params_ == {"dnmclassifier__epochs": 300}
    assert CalibratedClassifierCV(search.best_estimator_, cv=3).fit(X, Y).score(X, Y) > 0.8


def test_options_that_do_not_apply_are_refused():
    with pytest.raises(TypeError, match="takes no option 'threshold'"):
        DNMRegressor(threshold=0.3)


@pytest.mark.parametrize("estimator", [DNMClassifier(epochs=2), DNMRegressor(epochs=2)])
def test_routed_groups_go_to_the_splitter_unless_the_estimator_asks(estimator):
    given = {"cv": GroupKFold(3), "params": {"groups": np.arange(len(X)) % 12}}
    with sklearn.config_context(enable_metadata_routing=True):
        result = cross_validate(estimator, X, Y, return_indices=True, **given)
        assert [len(set(rows % 12)) for rows in result["indices"]["test"]] == [4, 4, 4]
        assert not estimator.get_metadata_routing().consumes("fit", ["groups"])
        asking = estimator.set_fit_request(groups=True)
        assert asking.get_metadata_routing().consumes("fit", ["groups"])


@pytest.mark.parametrize("positive", [0, 1])
def test_the_decision_function_is_the_second_classs_log_odds(positive):
    estimator = DNMClassifier(effort="fast", positive=positive).fit(X, Y)
    shares = estimator.predict_proba(X)
    np.testing.assert_allclose(
        estimator.decision_function(X), np.diff(np.log(shares))[:, 0], atol=1e-9
    )


@pytest.mark.filterwarnings("error")
def test_it_warns_when_feature_names_come_or_go():
    frame = pd.DataFrame(X).add_prefix("c")
    named, bare = (DNMClassifier(preset="paper", epochs=50).fit(t, Y) for t in (frame, X))
    with pytest.warns(UserWarning, match="X does not have valid feature names, but DNMClassifier"):
        named.predict(X)
    with pytest.warns(UserWarning, match="taken by position"):
        bare.predict(frame)
    assert list(named.predict(frame[:3].to_dict("records"))) == list(named.predict(frame[:3]))
