"""`BesovRegressor`."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import besovfit as bf
from besovfit.sklearn import BesovRegressor

X = np.random.default_rng(0).random((300, 2))
Y = np.sin(5 * X[:, 0]) + X[:, 1] + 0.1 * np.random.default_rng(1).standard_normal(300)


def causes(error):
    while error:
        yield str(error)
        error = error.__cause__ or error.__context__


@parametrize_with_checks([BesovRegressor()])
def test_a_check_of_scikit_learn_fails_only_for_its_many_features(estimator, check):
    try:
        check(estimator)
    except (AssertionError, ValueError) as error:
        if not any("at most 3 features" in cause for cause in causes(error)):
            raise


def test_it_is_fit_scattered_and_answers_for_the_nearest_point_inside():
    model, f = BesovRegressor().fit(X, Y), bf.fit_scattered(X, Y)
    np.testing.assert_array_equal(model.predict(X), f(X))
    assert model.predict([[9, 0.5]]) == f([X[:, 0].max(), 0.5])
    assert cross_val_score(BesovRegressor(), X, Y, cv=3).min() > 0.96


def test_weights_are_precisions():
    weights = np.resize([0, 1, 4.0], 300)
    model, used = BesovRegressor(0.2).fit(X, Y, weights), weights > 0
    f = bf.fit_scattered(X[used], Y[used], 0.2 / np.sqrt(weights[used]))
    np.testing.assert_allclose(model.predict(X[used]), f(X[used]), atol=1e-9)


@pytest.mark.parametrize("weights", [np.zeros(300), -np.ones(300), np.ones(5), Y * np.nan])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        BesovRegressor().fit(X, Y, weights)


def test_the_rest_does_not_need_scikit_learn():
    program = (
        "import sys; sys.modules['sklearn'] = None; import besovfit as bf\n"
        "print(bf.fit_scattered([0, 1], [2, 4])(0.5).round(6)); import besovfit.sklearn"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "3.0\n"
    assert "needs scikit-learn" in done.stderr
