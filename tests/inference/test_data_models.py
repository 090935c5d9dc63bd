import numpy as np
import pytest
import scipy.optimize
import scipy.special
import scipy.stats

from epviewer.geometry import annocells
from epviewer.inference.mrf.data_models import CATNET_TEMPERATURE, DataModels, LikelihoodDiscount
from epviewer.inference.mrf.dirichlet import dirichlet_log_density, fit_dirichlet, inverse_digamma
from epviewer.records.answers import Answers
from epviewer.training.dissertation.data_models import (
    fit_annoint_models,
    fit_discount,
    fit_scale_case_models,
)


def test_the_digamma_function_is_inverted_to_full_precision():
    z = np.geomspace(1e-3, 1e4, 50)
    assert inverse_digamma(scipy.special.digamma(z)) == pytest.approx(z, rel=1e-12)


@pytest.mark.parametrize("alpha", [[0.3, 0.2, 5.0], [4.0, 9.0, 1.0, 2.0]])
def test_the_fixed_point_is_the_maximum_likelihood(rng, alpha):
    proportions = rng.dirichlet(alpha, 300)
    best = scipy.optimize.minimize(
        lambda log: -scipy.stats.dirichlet.logpdf(proportions.T, np.exp(log)).mean(), np.log(alpha)
    )
    assert fit_dirichlet(proportions, np.ones(300)) == pytest.approx(np.exp(best.x), rel=2e-3)


def test_the_density_agrees_with_scipy(rng):
    proportions = rng.dirichlet([1, 1, 1], 5)
    alphas = rng.uniform(0.2, 6, (2, 3))
    expected = [scipy.stats.dirichlet.logpdf(proportions.T, alpha) for alpha in alphas]
    assert dirichlet_log_density(proportions, alphas) == pytest.approx(np.transpose(expected))


def test_an_annoint_that_was_never_seen_borrows_from_its_like(rng):
    alphas = {0: [9, 1, 1, 1], 1: [1, 6, 1, 1], 2: [1, 1, 6, 1], 3: [1, 4, 4, 0.5]}
    proportions = np.vstack([rng.dirichlet(alpha, 3000) for alpha in alphas.values()])
    models = fit_annoint_models(proportions, np.repeat(list(alphas), 3000))
    assert len(models) == 8
    for annoint, expected in (alphas | {4: [1, 1, 1, 6], 6: [1, 0.5, 4, 4]}).items():
        assert models[annoint] == pytest.approx(expected, rel=0.08)


def test_there_are_seven_scale_models_and_one_for_an_empty_cell(rng):
    alphas = {0: [8, 2, 1, 1], 5: [1, 1, 8, 3], annocells.EMPTY_CASE: [2, 2, 2, 2]}
    proportions = np.vstack([rng.dirichlet(alpha, 3000) for alpha in alphas.values()])
    models = fit_scale_case_models(proportions, np.repeat(list(alphas), 3000))
    assert len(models) == 8
    for case, expected in (alphas | {6: alphas[5]}).items():
        assert models[case] == pytest.approx(expected, rel=0.08)


def test_zeros_are_floored_and_overlapping_answers_count_for_less():
    def log_likelihoods(cells):
        count = len(cells)
        answers = Answers(np.array(cells), np.tile([0.0, 1], (count, 1)), np.eye(4)[[0] * count], 0)
        models = DataModels(
            ((5, 0.5), (0.5, 5)), ((0.5, 2, 1, 1),) * 8, LikelihoodDiscount(overlap_exponent=1)
        )
        return models.answer_likelihoods(answers).by_annoint[1]

    assert np.isfinite(log_likelihoods([1])).all()
    assert log_likelihoods([1, 5]) == pytest.approx(log_likelihoods([1]))  # side by side
    assert log_likelihoods([1, 2]) == pytest.approx(
        log_likelihoods([1]) / 1.6
    )  # intersection over union 0.6


def test_the_discount_halves_models_that_are_twice_too_sure(rng):
    by_annoint = np.array([[4.0, 2], [2, 4]])
    by_case = 1 + np.eye(4)[[0, 0, 1, 1, 2, 2, 3, 3]] * np.array([2.0] * 7 + [0])[:, None]
    annoints = rng.integers(2, size=20_000)
    cases = np.where(annoints, rng.integers(7, size=20_000), annocells.EMPTY_CASE)
    answers = Answers(
        rng.integers(1036, size=20_000),
        np.array([rng.dirichlet(alpha) for alpha in by_annoint[annoints]]) ** CATNET_TEMPERATURE,
        np.array([rng.dirichlet(alpha) for alpha in by_case[cases]]),
        0,
    )
    calibrated = fit_discount(DataModels(by_annoint, by_case), answers, annoints, cases)
    assert min(calibrated.category_weight, calibrated.scale_weight, calibrated.empty_weight) > 0.9
    overconfident = fit_discount(
        DataModels(2 * by_annoint, 2 * by_case - 1), answers, annoints, cases
    )
    assert (overconfident.category_weight, overconfident.scale_weight) == pytest.approx(
        (0.5, 0.5), abs=0.06
    )
