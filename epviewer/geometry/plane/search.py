"""The hypotheses from which fits start. The likelihood has many optima, so there are many."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.plane import model, object_terms, plate_sizes, rims, view_terms
from epviewer.geometry.plane.evidence import CalibrationInput
from epviewer.geometry.plane.lenses import LensHypothesis
from epviewer.geometry.plane.likelihood import Likelihood
from epviewer.geometry.plane.model import (
    ANGLE,
    CENTRE_X,
    CENTRE_Y,
    CORNER_SPREAD_FACTOR,
    DISTORTION,
    KIND_BIASES,
    LINE_TRUST,
    LOG_ASPECT,
    LOG_FOCAL,
    LOG_HEIGHT,
    LOG_WIDTH,
    PARAMETER_COUNT,
    PLATE_BIASES,
    PRINCIPAL_X,
    PRINCIPAL_Y,
    RIM_THICKNESS,
    ROOM_ANGLE,
    TILT_X,
    TILT_Y,
)
from epviewer.geometry.plane.solver import Hypotheses
from epviewer.geometry.plane.terms import Term
from epviewer.geometry.plane.votes import PITCHES, LineVotes, tilts_at

MEANINGLESS_LINES_CHANCE = 0.3

# Of the Gaussian prior.
_FLAT_SPREAD = 100
_TILT_SPREAD = 0.6  # nearly any direction
_LOG_HEIGHT_SPREAD = 1.5  # a marked rectangle may be anything from a card to a court
_LOG_ASPECT_SPREAD = 0.8
_ANGLE_SPREAD = 0.63  # whose density is that of a uniform angle in a quarter turn

_SEARCH_BLUR = 2.0
_STARTS_PER_LENS = 2
_MAX_START_COST_GAP = 20
_TRIED_TABLE_ANGLES = 2
_TRIED_ROOM_ANGLES = 7
_SAME_ANGLE = np.radians(5)
_HEIGHT_BLUR = 1.5
_LOG_HEIGHTS = np.arange(np.log(0.1), np.log(5), 0.06)
_HEIGHTS_PER_VIEW = 3
_MAX_HEIGHT_COST_GAP = 7


def lens_priors(lenses: Sequence[LensHypothesis], given: CalibrationInput) -> Hypotheses:
    """A hypothesis for each lens, at the mean of its prior."""
    means = np.zeros((len(lenses), PARAMETER_COUNT))
    means[:, LOG_FOCAL] = [lens.log_focal for lens in lenses]
    means[:, PRINCIPAL_X] = [lens.principal.real for lens in lenses]
    means[:, PRINCIPAL_Y] = [lens.principal.imag for lens in lenses]
    means[:, CORNER_SPREAD_FACTOR] = [lens.corner_spread_factor for lens in lenses]
    means[:, LINE_TRUST] = 1
    means[:, RIM_THICKNESS] = rims.USUAL_THICKNESS

    spreads = np.full_like(means, _FLAT_SPREAD)
    spreads[:, LOG_FOCAL] = [lens.focal_spread for lens in lenses]
    spreads[:, [PRINCIPAL_X, PRINCIPAL_Y]] = [[lens.principal_spread] for lens in lenses]
    spreads[:, DISTORTION] = [lens.distortion_spread for lens in lenses]
    spreads[:, LOG_HEIGHT] = _LOG_HEIGHT_SPREAD
    spreads[:, LOG_ASPECT] = _LOG_ASPECT_SPREAD
    spreads[:, ROOM_ANGLE] = _ANGLE_SPREAD
    spreads[:, RIM_THICKNESS] = rims.THICKNESS_SPREAD
    spreads[:, PLATE_BIASES] = plate_sizes.SET_SPREAD
    if given.is_plate_diameter_known:
        spreads[:, PLATE_BIASES[0]] = plate_sizes.KNOWN_SET_SPREAD
    spreads[:, KIND_BIASES] = object_terms.LENGTH_BIAS_SPREAD, object_terms.HEIGHT_BIAS_SPREAD
    if len(given.corners):
        spreads[:, [TILT_X, TILT_Y]] = _TILT_SPREAD
    else:
        means[:, LOG_HEIGHT] = np.log(view_terms.USUAL_HEIGHT)
        spreads[:, ANGLE] = _ANGLE_SPREAD

    log_weights = np.log([lens.weight for lens in lenses])
    # A wider spread lowers the density of each of the corners' coordinates.
    log_weights -= given.corners.size * np.log(means[:, CORNER_SPREAD_FACTOR])
    return Hypotheses(
        log_weights=log_weights,
        means=means,
        spreads=spreads,
        parameters=means,
        families=np.arange(len(lenses)),
    )


def start_from_corners(priors: Hypotheses, corners: Floats) -> Hypotheses:
    """For each focal length, the plane on which four image points form a parallelogram."""
    start = priors.parameters.copy()
    offsets = corners - model.principal_point(start[0])
    # In homogeneous coordinates, a cross product joins two points or intersects two lines.
    a, b, c, d = np.column_stack([offsets.real, offsets.imag, np.ones(4)])
    length_vanishing_point = np.cross(np.cross(a, b), np.cross(d, c))
    width_vanishing_point = np.cross(np.cross(a, d), np.cross(b, c))
    horizon = np.cross(length_vanishing_point, width_vanishing_point)
    normals = np.sign(horizon @ a) * horizon * np.exp(start[:, [LOG_FOCAL]] * [1, 1, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    start[:, [TILT_X, TILT_Y]] = model.tilt_of(normals)

    centre = np.cross(np.cross(a, c), np.cross(b, d))  # where the diagonals meet
    start[:, [CENTRE_X, CENTRE_Y]] = centre[:2] / centre[2] + start[:, [PRINCIPAL_X, PRINCIPAL_Y]]

    on_plane = model.image_to_plane(start, corners)
    length_side = on_plane[:, 1] - on_plane[:, 0]
    width_side = on_plane[:, 3] - on_plane[:, 0]
    mean_direction = length_side / np.abs(length_side) - 1j * width_side / np.abs(width_side)
    start[:, ANGLE] = np.angle(mean_direction)
    start[:, LOG_ASPECT] = np.log(np.abs(length_side / width_side))
    start[:, LOG_WIDTH] = np.log(np.abs(width_side))
    return replace(priors, parameters=start)


def start_without_lines(priors: Hypotheses, likelihood: Likelihood, tilt: Term) -> Hypotheses:
    """For each lens, the best pitch of a level camera, by all the evidence but the lines."""
    candidates = np.repeat(priors.parameters[:, None], len(PITCHES), axis=1)
    candidates[..., [TILT_X, TILT_Y]] = tilts_at(PITCHES, np.zeros(1))
    candidates[..., LINE_TRUST] = 0
    terms = [tilt, *likelihood.shapes]
    if likelihood.on_table:
        candidates[..., ANGLE] = _directions_on_plane(candidates, likelihood.table_segments[:1])[
            ..., 0
        ]
        terms += likelihood.on_table
    costs = _costs(terms, candidates, _SEARCH_BLUR)
    starts = _best_candidates(priors, candidates, costs, count=1)
    if likelihood.lines:
        log_weights = starts.log_weights + np.log(MEANINGLESS_LINES_CHANCE)
        starts = replace(starts, log_weights=log_weights, families=-1 - starts.families)
    return _with_angles_as_means(starts)


def start_from_lines(
    priors: Hypotheses, likelihood: Likelihood, tilt: Term, votes: LineVotes
) -> Hypotheses:
    """For each lens, the views that the lines vote for and the other evidence allows."""
    views = [votes.best_views(float(log_focal)) for log_focal in priors.means[:, LOG_FOCAL]]
    candidates = np.repeat(priors.parameters[:, None], len(PITCHES), axis=1)
    candidates[..., [TILT_X, TILT_Y]] = [view.tilts for view in views]
    candidates[..., ANGLE] = candidates[..., ROOM_ANGLE] = [view.angles for view in views]
    costs = _costs([tilt, *likelihood.shapes], candidates, _SEARCH_BLUR)
    costs -= 2 * np.array([view.scores for view in views])
    starts = _best_candidates(priors, candidates, costs, _STARTS_PER_LENS, _MAX_START_COST_GAP)
    starts = replace(starts, log_weights=starts.log_weights + np.log(1 - MEANINGLESS_LINES_CHANCE))
    # The voted direction is the table's, unless the table's own evidence has another.
    voted = starts.parameters[:, [ANGLE]]
    pairs = [(voted, _rival_angles(starts, likelihood))]
    if likelihood.on_table:
        own = _directions_on_plane(
            starts.parameters, likelihood.table_segments[:_TRIED_TABLE_ANGLES]
        )
        pairs.append((own, _kept_apart(voted, own)))
    return _with_best_angles(starts, likelihood, pairs)


def with_room_angle(views: Hypotheses, likelihood: Likelihood) -> Hypotheses:
    """Give the room the direction that explains most of the lines that the table's does not."""
    pair = views.parameters[:, [ANGLE]], _rival_angles(views, likelihood)
    return _with_best_angles(views, likelihood, [pair])


def _rival_angles(views: Hypotheses, likelihood: Likelihood) -> Floats:
    """Angles to try for the room, shape (views, n): those of the longest lines."""
    angles = _directions_on_plane(views.parameters, likelihood.line_segments[:_TRIED_ROOM_ANGLES])
    return _kept_apart(angles, views.parameters[:, [ANGLE]])


def _kept_apart(room_angles: Floats, table_angles: Floats) -> Floats:
    """The room's angles, turned away where they are the table's and so would add nothing."""
    is_same = np.cos(4 * (room_angles - table_angles)) > np.cos(4 * _SAME_ANGLE)
    return np.where(is_same, room_angles + np.pi / 4, room_angles)


def _with_best_angles(
    views: Hypotheses, likelihood: Likelihood, pairs: Sequence[tuple[Floats, Floats]]
) -> Hypotheses:
    """Each view with the best of some angles for the table and the room, which broadcast."""
    angles = np.hstack([np.stack(np.broadcast_arrays(*pair), axis=-1) for pair in pairs])
    candidates = np.repeat(views.parameters[:, None], angles.shape[1], axis=1)
    candidates[..., [ANGLE, ROOM_ANGLE]] = angles
    best = _costs(likelihood.directions, candidates, _SEARCH_BLUR).argmin(axis=1)
    return _with_angles_as_means(replace(views, parameters=candidates[np.arange(len(best)), best]))


def with_likely_heights(views: Hypotheses, sizes: Sequence[Term]) -> Hypotheses:
    """Each view at up to three heights: the same plates may be small and near, or large and far."""
    candidates = np.repeat(views.parameters[:, None], len(_LOG_HEIGHTS), axis=1)
    candidates[..., LOG_HEIGHT] = _LOG_HEIGHTS
    prior_errors = (_LOG_HEIGHTS - views.means[:, [LOG_HEIGHT]]) / views.spreads[:, [LOG_HEIGHT]]
    costs = _costs(sizes, candidates, _HEIGHT_BLUR) + prior_errors**2
    return _best_candidates(views, candidates, costs, _HEIGHTS_PER_VIEW, _MAX_HEIGHT_COST_GAP)


def _directions_on_plane(parameters: Floats, segments: Floats) -> Floats:
    """The angle that each segment of the image would have if it were level, shape (..., n)."""
    axes = model.plane_axes(parameters)
    starts = model.rays_through(parameters, segments[:, 0])
    ends = model.rays_through(parameters, segments[:, 1])
    # The normal of the plane through the camera and the segment is square to its direction.
    normals = [starts.imag - ends.imag, ends.real - starts.real, (starts.conj() * ends).imag]
    x, y, _ = np.moveaxis(axes @ np.stack(normals, axis=-2), -2, 0)
    return np.asarray(np.arctan2(-x, y))


def _costs(terms: Sequence[Term], candidates: Floats, blur: float) -> Floats:
    """The cost of each of the parameters (hypotheses, candidates, PARAMETER_COUNT)."""
    rows = candidates.reshape(-1, PARAMETER_COUNT)
    costs = np.sum([term.cost(rows, blur) for term in terms], axis=0)
    return np.asarray(costs.reshape(candidates.shape[:2]))


def _best_candidates(
    hypotheses: Hypotheses, candidates: Floats, costs: Floats, count: int, max_gap: float = np.inf
) -> Hypotheses:
    """Copies of each hypothesis at the lowest local minima along its row of candidates."""
    padded = np.pad(costs, ((0, 0), (1, 1)), constant_values=np.inf)
    is_minimum = (costs < padded[:, :-2]) & (costs <= padded[:, 2:])
    is_close = costs <= costs.min(axis=1, keepdims=True) + max_gap
    minima = np.where(is_minimum & is_close, costs, np.inf)
    order: Ints = np.argsort(minima, axis=1, kind="stable")[:, :count]
    rows, ranks = np.nonzero(np.isfinite(np.take_along_axis(minima, order, axis=1)))
    return replace(hypotheses[rows], parameters=candidates[rows, order[rows, ranks]])


def _with_angles_as_means(hypotheses: Hypotheses) -> Hypotheses:
    """Any angle is as likely as any other, so centre each one's prior where it starts."""
    means = hypotheses.means.copy()
    means[:, [ANGLE, ROOM_ANGLE]] = hypotheses.parameters[:, [ANGLE, ROOM_ANGLE]]
    return replace(hypotheses, means=means)
