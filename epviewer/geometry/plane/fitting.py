"""The stages of a fit: what was marked, then the view, and then the scale."""

from dataclasses import replace

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane import lenses, mark_terms, model, search, view_terms
from epviewer.geometry.plane.evidence import CalibrationInput
from epviewer.geometry.plane.lenses import LensPrior
from epviewer.geometry.plane.likelihood import Likelihood
from epviewer.geometry.plane.model import (
    DISTORTION,
    LOG_ASPECT,
    LOG_FOCAL,
    LOG_HEIGHT,
    PARAMETER_COUNT,
    PRINCIPAL_X,
    PRINCIPAL_Y,
)
from epviewer.geometry.plane.posterior import PlanePosterior
from epviewer.geometry.plane.solver import Effort, Fit, Hypotheses, fit
from epviewer.geometry.plane.terms import Term

MAX_CHI_SQUARED = 25.0  # of marks that are consistent
SWAPPED_ODDS = 100  # from which the length and the width are taken to be swapped
MAX_FOCAL = 6.0  # in sides of the photo. Sizes that ask for a longer lens are mistyped.
# On the spreads of a fit without corners. Real errors are less independent than its terms assume.
MODEL_ERROR_FACTOR = 1.3

_THOROUGH = Effort(max_iterations=40, tolerance=1e-3, hopeless_gap=30)
_ROUGH = Effort(max_iterations=3, tolerance=0.5, hopeless_gap=20, min_damping_after_failure=0.1)
_FINAL = Effort(max_iterations=6, tolerance=0.3, hopeless_gap=12, min_damping_after_failure=0.1)
_MAX_VIEWS = 10
_MIN_VIEW_WEIGHT = 1e-4  # of the heaviest

# How far `fit_pinhole` may move from its start.
_PINHOLE_SPREAD = 0.3
_PINHOLE_FOCAL_SPREAD = 0.01
_PINHOLE_PRINCIPAL_SPREAD = 0.03
_FIXED_SPREAD = 1e-5


def fit_with_corners(
    given: CalibrationInput, likelihood: Likelihood, prior: LensPrior
) -> tuple[PlanePosterior, bool]:
    """The posterior, and whether the marks look mistaken. The corners turn clockwise."""
    corners = model.to_image_points(given.corners, given.frame)
    starts = search.start_from_corners(_lens_priors(given, prior), corners)
    marks = _mark_terms(given)
    result = fit(marks, starts, _THOROUGH)
    is_inconsistent = _are_marks_inconsistent(given, starts, result)

    terms = [*marks, *likelihood.directions, *likelihood.shapes]
    if len(terms) > len(marks):
        views = result.hypotheses
        if likelihood.lines:
            views = search.with_room_angle(views, likelihood)
        result = fit(terms, views, _THOROUGH)
    if likelihood.sizes:
        views = result.likeliest(len(starts.parameters), _MIN_VIEW_WEIGHT)
        if not mark_terms.typed_size_terms(given):
            views = search.with_likely_heights(views, likelihood.sizes)
        result = fit([*terms, *likelihood.sizes], views, _THOROUGH)
    return result.posterior, is_inconsistent


def fit_without_corners(
    given: CalibrationInput, likelihood: Likelihood, prior: LensPrior
) -> PlanePosterior:
    """The posterior. With no evidence at all it is the prior."""
    priors = _lens_priors(given, prior)
    tilt = view_terms.tilt_term(prior.roll_spread)
    starts = [search.start_without_lines(priors, likelihood, tilt)]
    if given.lines and likelihood.lines:
        starts.append(search.start_from_lines(priors, likelihood, tilt, given.lines.votes))
    terms = [tilt, *likelihood.directions, *likelihood.shapes]
    rough = fit(terms, Hypotheses.concatenate(starts), _ROUGH)

    sizes = [view_terms.height_term(), *likelihood.sizes]
    views = rough.likeliest(_MAX_VIEWS, _MIN_VIEW_WEIGHT)
    if typed := mark_terms.typed_size_terms(given):
        # The error of a typed length is linear in LOG_HEIGHT, so start where it is zero.
        parameters = views.parameters.copy()
        ends = model.to_image_points(given.span, given.frame)
        log_metres = model.log_metres_between(parameters, ends)[:, 0]
        parameters[:, LOG_HEIGHT] += np.log(given.span_length or 1) - log_metres
        views = replace(views, parameters=parameters)
    elif likelihood.sizes:
        views = search.with_likely_heights(views, sizes)
    posterior = fit([*terms, *typed, *sizes], views, _FINAL).posterior
    if given.principal is None:
        posterior = posterior.with_narrower_prior(
            columns=[PRINCIPAL_X, PRINCIPAL_Y],
            spread=lenses.PINHOLE.principal_spread,
            narrow_spread=lenses.CENTRED_SPREAD,
            share=lenses.centred_share(given.frame),
        )
    return replace(posterior, factors=MODEL_ERROR_FACTOR * posterior.factors)


def fit_pinhole(given: CalibrationInput, start: Floats, log_aspect: float) -> Floats:
    """The parameters near `start` that fit the corners best with this aspect and no distortion."""
    means = start.copy()
    means[DISTORTION] = 0
    means[LOG_ASPECT] = log_aspect
    spreads = np.full(PARAMETER_COUNT, _PINHOLE_SPREAD)
    spreads[LOG_FOCAL] = _PINHOLE_FOCAL_SPREAD
    spreads[[PRINCIPAL_X, PRINCIPAL_Y]] = _PINHOLE_PRINCIPAL_SPREAD
    spreads[[DISTORTION, LOG_ASPECT]] = _FIXED_SPREAD
    hypothesis = Hypotheses(
        log_weights=np.zeros(1),
        means=means[None],
        spreads=spreads[None],
        parameters=means[None],
        families=np.zeros(1, int),
    )
    return np.asarray(
        fit([mark_terms.corner_term(given)], hypothesis, _THOROUGH).posterior.means[0]
    )


def _lens_priors(given: CalibrationInput, prior: LensPrior) -> Hypotheses:
    principal = None
    if given.principal is not None:
        principal = complex(model.to_image_points(given.principal, given.frame))
    hypotheses = lenses.lens_hypotheses(
        given.frame,
        prior,
        known_focal=given.focal,
        known_principal=principal,
        exif_focal=given.exif_focal,
        has_corners=len(given.corners) > 0,
    )
    return search.lens_priors(hypotheses, given)


def _mark_terms(given: CalibrationInput) -> list[Term]:
    return [mark_terms.corner_term(given), *mark_terms.typed_size_terms(given)]


def _are_marks_inconsistent(given: CalibrationInput, starts: Hypotheses, result: Fit) -> bool:
    """Whether no camera sees a rectangle of the typed sizes at the corners."""
    if result.costs.min() > MAX_CHI_SQUARED:
        return True
    if given.length and given.width:
        swapped = replace(given, length=given.width, width=given.length)
        swapped_log_evidence = fit(_mark_terms(swapped), starts, _THOROUGH).log_evidence
        if swapped_log_evidence > result.log_evidence + np.log(SWAPPED_ODDS):
            return True
    if given.focal or given.exif_focal:
        return False
    _, log_focal, _ = result.posterior.estimate([LOG_FOCAL])
    return bool(log_focal > np.log(MAX_FOCAL))
