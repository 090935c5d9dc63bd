"""Fitting the default recipe's answer model to labelled photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.optimize
import scipy.sparse
from scipy.special import expit

from epviewer.geometry import boxes, matching
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.objects.state import BOX_ERROR_DOF
from epviewer.inference.objects.visibility import (
    NOT_VISIBLE,
    VISIBILITY_COUNT,
    build_patch_regions,
    classify_visibilities,
)
from epviewer.inference.sightings.answer_model import (
    REAL_PROBABILITIES,
    CategoryModel,
    EmissionModel,
    box_error_features,
)
from epviewer.inference.sightings.answerer import patch_geometries
from epviewer.inference.sightings.candidates import Feature, calibration_features, find_candidates
from epviewer.inference.sightings.groups import group_sightings
from epviewer.records.answers import Answers, Sightings
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.raw_detections import PatchDetector

# Every fit is pulled towards a plausible start, so that a few photos give a sane model.
CUT_START = -1.0
DOUBT_START = -1.0  # the constant, unless one network of closed vocabulary stands alone
CLOSED_SCORE_START = 1.0  # among other networks
OPEN_SCORE_START = 0.6
OWN_SCORE_START = 3.0  # for a closed one alone, this gives back its own scores
EMISSION_START = np.array(  # as `_emission_from_vector` reads it
    [1, 1, 0, -1, -1, -1, 1, 2, 2, 2, 2, 0.5, -1, 0, 0, 0, 0, 0, 0, 1, -1, -0.3, -0.7, -0.3]
)
BOX_ERROR_START = np.array([-2.8, -0.1, -0.1, 0.3])
L2_PENALTY = 2.0
BOX_ERROR_PENALTY = 10
# Scores are what users see, so telling real objects from look-alikes counts for more than
# predicting the sightings.
GENERATIVE_WEIGHT = 0.1
NEAR_IOU = 0.35  # intersection over union from which a sighting is a try at a labelled object
# The sides of three made-up boxes, in the unit square, which keep the spreads of size positive.
PSEUDO_BOX_SIDES = ((0.03, 0.06), (0.1, 0.1), (0.3, 0.15))
MIN_BOX_SIDE = 1e-3
BOX_EDGES = 4
WEIGHT_DECIMALS = 4  # in the stored model
STATISTIC_DECIMALS = 3


def fit_logistic(
    features: Floats, truths: Bools, start: Floats, l2_penalty: float = L2_PENALTY
) -> Floats:
    """The weights of a logistic regression on features (rows, weights), pulled towards `start`."""

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        log_odds = features @ weights
        offset = weights - start
        log_loss = np.logaddexp(0, log_odds).sum() - log_odds[truths].sum()
        loss = log_loss + l2_penalty * offset @ offset / 2
        gradient = (expit(log_odds) - truths) @ features + l2_penalty * offset
        return float(loss), gradient

    result = scipy.optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B")
    return np.asarray(result.x)


def match_to_labels(example: GroundTruth, category: int, unit_boxes: Floats) -> tuple[Bools, Bools]:
    """For a category's boxes, the best first: which are hits, and which the labels settle."""
    hit_objects, is_counted = example.match_detections(
        category, unit_boxes, matching.box_overlap, example.is_ignored
    )
    return hit_objects >= 0, is_counted & example.is_complete[category]


def _match_to_tables(
    example: GroundTruth, unit_boxes: Floats, patch_region: Floats
) -> tuple[Bools, Bools]:
    """As `match_to_labels`. A patch seldom contains a table, so the part that it shows will do."""
    table_boxes = np.reshape([boxes.bounding_box(table) for table in example.tables or ()], (-1, 4))
    visible_parts = boxes.intersection(table_boxes, patch_region)
    overlaps = matching.box_overlap(unit_boxes, visible_parts)
    hits = matching.match_detections(overlaps, np.zeros(len(visible_parts), bool))[0]
    return hits, np.full(len(hits), example.tables is not None)


def fit_calibration(
    category: int,
    examples: Sequence[GroundTruth],
    patch_detectors: Sequence[PatchDetector],
    cells: Sequence[Ints],
) -> tuple[float, ...]:
    """The weights that turn a category's raw detections into probabilities of being right.

    Each photo has a patch detector and some annocells. The category after the last is the table.
    There are no weights if the labels settle none of its candidates.
    """
    features = []
    truths = []
    for example, patch_detector, photo_cells in zip(examples, patch_detectors, cells, strict=True):
        patches = patch_geometries(example.frame, photo_cells)
        for cell, patch in zip(photo_cells.tolist(), patches, strict=True):
            (raw_detections,) = patch_detector([cell])
            candidates = find_candidates(raw_detections, category, patch)
            if category < len(example.is_complete):
                hits, is_counted = match_to_labels(example, category, candidates.boxes)
            else:
                hits, is_counted = _match_to_tables(example, candidates.boxes, patch.region)
            is_open = raw_detections.is_open_vocabulary
            features.append(candidates.feature_matrix(len(is_open))[is_counted])
            truths.append(hits[is_counted])
    if not any(map(len, truths)):
        return ()
    weights = fit_logistic(np.vstack(features), np.concatenate(truths), _calibration_start(is_open))
    return tuple(weights.round(WEIGHT_DECIMALS).tolist())


def _calibration_start(is_open_vocabulary: Bools) -> Floats:
    """Plausible weights for these networks, before any label is seen."""
    start: dict[Feature, float] = {("cut", None): CUT_START}
    if is_open_vocabulary.tolist() == [False]:
        start["score", 0] = OWN_SCORE_START
    else:
        start["constant", None] = DOUBT_START
        for network, is_open in enumerate(is_open_vocabulary):
            start["score", network] = OPEN_SCORE_START if is_open else CLOSED_SCORE_START
    features = calibration_features(len(is_open_vocabulary))
    return np.array([start.get(feature, 0) for feature in features])


@dataclass(frozen=True, eq=False)
class _Track:
    """A real object or a look-alike, through one set of answers about its photo."""

    box: Floats
    visibilities: Ints  # (answers,)
    scores: Floats  # (answers,): zero where it was not sighted
    is_real: bool


def fit_category_models(
    examples: Sequence[GroundTruth], answers: Sequence[Sequence[Answers]]
) -> list[CategoryModel]:
    """For each category, how many objects there are, how large, and how they are sighted.

    `answers` has as many sets of answers for each photo, the fullest first.
    """
    sets_per_photo = len(answers[0])
    fullest_answers = [answer_sets[0] for answer_sets in answers]
    category_count = len(examples[0].is_complete)
    tracks_by_category: list[list[_Track]] = [[] for _ in range(category_count)]
    set_counts = [0] * category_count  # of the photos in which the category's labels are complete
    for example, answer_sets in zip(examples, answers, strict=True):
        for answer_set in answer_sets:
            for category, tracks in _find_tracks(example, answer_set).items():
                tracks_by_category[category] += tracks
                set_counts[category] += 1

    models = []
    for category, tracks in enumerate(tracks_by_category):
        sides = np.array([*PSEUDO_BOX_SIDES, *(boxes.sides(track.box) for track in tracks)])
        log_sides = np.log(np.maximum(sides, MIN_BOX_SIDE))
        objects_per_photo = (len(tracks) + 1) / (set_counts[category] + 1)
        models.append(
            CategoryModel(
                emission=_fit_emission(tracks, sets_per_photo),
                box_error_weights=_fit_box_error(category, examples, fullest_answers),
                objects_per_photo=round(objects_per_photo, STATISTIC_DECIMALS),
                log_size=_mean_and_deviation(log_sides.mean(axis=1)),
                log_aspect=_mean_and_deviation(log_sides[:, 1] - log_sides[:, 0]),
            )
        )
    return models


def _mean_and_deviation(values: Floats) -> tuple[float, float]:
    mean = round(float(values.mean()), STATISTIC_DECIMALS)
    deviation = round(float(values.std()), STATISTIC_DECIMALS)
    return mean, deviation


def _sightings_of(answers: Answers) -> Sightings:
    assert answers.sightings
    return answers.sightings


def _labelled_boxes(example: GroundTruth, category: int) -> Floats:
    object_boxes, categories = example.certain_objects
    return np.asarray(object_boxes[categories == category])


def _find_tracks(example: GroundTruth, answers: Answers) -> dict[int, list[_Track]]:
    """For each completely labelled category, its groups of sightings and its unsighted objects."""
    patch_regions = build_patch_regions(example.frame)[answers.cells]
    sightings = _sightings_of(answers)
    groups = group_sightings(sightings, patch_regions[:, :4], len(example.is_complete))
    group_scores = np.append(sightings.scores, 0)[groups.members]  # a member of -1 gets the zero
    tracks = {}
    for category in np.flatnonzero(example.is_complete).tolist():
        in_category = groups.categories == category
        group_boxes = groups.boxes[in_category]
        hits, is_counted = match_to_labels(example, category, group_boxes)
        labelled = _labelled_boxes(example, category)
        missed = labelled[(boxes.iou(labelled[:, None], group_boxes[None]) < NEAR_IOU).all(axis=1)]

        track_boxes = np.vstack([group_boxes[is_counted], missed])
        visibilities = classify_visibilities(patch_regions, track_boxes)
        missed_scores = np.zeros((len(missed), len(patch_regions)))
        scores = np.vstack([group_scores[in_category][is_counted], missed_scores])
        is_real = np.append(hits[is_counted], np.ones(len(missed), bool))
        tracks[category] = [
            _Track(
                box=track_boxes[row],
                visibilities=visibilities[row],
                scores=scores[row],
                is_real=bool(is_real[row]),
            )
            for row in range(len(track_boxes))
        ]
    return tracks


def _emission_from_vector(vector: Floats) -> EmissionModel:
    values = vector.tolist()
    return EmissionModel(
        prior_log_weights=tuple(values[:5]),
        sighting_log_odds=tuple(values[5:11]),
        sighting_slope=values[11],
        sighting_cut_offset=values[12],
        score_mean=tuple(values[13:19]),
        score_slope=values[19],
        score_cut_offsets=(values[20], values[21]),
        score_log_spread=(values[22], values[23]),
    )


def _fit_emission(tracks: Sequence[_Track], sets_per_photo: int) -> EmissionModel:
    """The model of sightings and their scores that best tells the real tracks from the rest.

    An object has a track in each of its photo's sets of answers, and they count as one together.
    """
    if not tracks:
        return _emission_from_vector(EMISSION_START)
    # A row for each track and each answer.
    track_indices = np.repeat(np.arange(len(tracks)), [len(track.scores) for track in tracks])
    visibilities = np.concatenate([track.visibilities for track in tracks])
    scores = np.concatenate([track.scores for track in tracks])
    is_sighted = (scores > 0) & (visibilities != NOT_VISIBLE)
    miss_counts = np.zeros((len(tracks), VISIBILITY_COUNT))
    np.add.at(miss_counts, (track_indices[~is_sighted], visibilities[~is_sighted]), 1)

    # From here on, a row for each sighting.
    track_indices = track_indices[is_sighted]
    visibilities = visibilities[is_sighted]
    scores = scores[is_sighted]
    sum_by_track = scipy.sparse.csr_array(
        (np.ones(len(scores)), (track_indices, np.arange(len(scores)))),
        shape=(len(tracks), len(scores)),
    )
    # (tracks, objectness levels): the probability of the track's label, real or look-alike.
    is_real = np.array([track.is_real for track in tracks])
    p_label = np.where(is_real[:, None], REAL_PROBABILITIES, 1 - REAL_PROBABILITIES)
    # Look-alikes that were never sighted are not on record, so unsighted tracks teach no label.
    was_ever_sighted = np.bincount(track_indices, minlength=len(tracks)) > 0

    def loss(vector: Floats) -> float:
        emission = _emission_from_vector(vector)
        log_likelihoods = miss_counts @ np.log(emission.miss_probabilities + 1e-12)
        log_likelihoods += sum_by_track @ np.log(emission.score_density(scores, visibilities))
        log_scale = log_likelihoods.max(axis=1)  # taken out, so that nothing underflows
        joint = emission.objectness_prior * np.exp(log_likelihoods - log_scale[:, None])
        log_with_label = np.log((joint * p_label).sum(axis=1))
        discriminative = (log_with_label - np.log(joint.sum(axis=1)))[was_ever_sighted].sum()
        generative = (log_with_label + log_scale).sum()
        fit = discriminative + GENERATIVE_WEIGHT * generative
        penalty = ((vector - EMISSION_START) ** 2).sum() / 2
        return float(penalty - fit / sets_per_photo)

    result = scipy.optimize.minimize(
        loss, EMISSION_START, method="L-BFGS-B", options={"maxiter": 60, "ftol": 1e-6}
    )
    return _emission_from_vector(result.x.round(WEIGHT_DECIMALS))


def _fit_box_error(
    category: int, examples: Sequence[GroundTruth], answers: Sequence[Answers]
) -> tuple[float, float, float, float]:
    """The weights that give the log scale of a sighting's box error, which is Student's t."""
    feature_parts: list[Floats] = [np.zeros((0, len(BOX_ERROR_START)))]
    error_parts: list[Floats] = [np.zeros(0)]
    for example, photo_answers in zip(examples, answers, strict=True):
        sightings = _sightings_of(photo_answers)
        sightings = sightings.select(sightings.categories == category)
        labelled = _labelled_boxes(example, category)
        if len(labelled) and len(sightings.boxes):
            cells = photo_answers.cells[sightings.answer_rows]
            patch_regions = build_patch_regions(example.frame)[cells]
            photo_features, photo_errors = _box_errors(sightings, labelled, patch_regions)
            feature_parts.append(photo_features)
            error_parts.append(photo_errors)
    features = np.vstack(feature_parts)
    squared_errors = np.concatenate(error_parts)

    def loss(weights: Floats) -> float:
        log_scales = features @ weights
        scaled_errors = squared_errors * np.exp(-2 * log_scales) / BOX_ERROR_DOF
        tails = (BOX_ERROR_DOF + BOX_EDGES) / 2 * np.log1p(scaled_errors)
        penalty = BOX_ERROR_PENALTY * ((weights - BOX_ERROR_START) ** 2).sum()
        return float((BOX_EDGES * log_scales + tails).sum() + penalty)

    result = scipy.optimize.minimize(loss, BOX_ERROR_START)
    first, second, third, fourth = result.x.round(WEIGHT_DECIMALS).tolist()
    return first, second, third, fourth


def _box_errors(
    sightings: Sightings, labelled: Floats, patch_regions: Floats
) -> tuple[Floats, Floats]:
    """The features and the squared error of each sighting that is a try at a labelled box.

    An error is against the part of the box that the sighting's patch shows, in units of its sides.
    """
    visible_parts = boxes.intersection(labelled[None], patch_regions[:, None, :4])
    overlaps = boxes.iou(sightings.boxes[:, None], visible_parts)
    is_near = overlaps.max(axis=1) >= NEAR_IOU
    targets = visible_parts[np.arange(len(visible_parts)), overlaps.argmax(axis=1)][is_near]
    errors = (sightings.boxes[is_near] - targets) / np.tile(boxes.sides(targets), 2)
    pixels = boxes.longest_side(sightings.boxes) * patch_regions[:, 4]
    features = box_error_features(sightings.scores, pixels, sightings.is_truncated.astype(float))
    return features[is_near], (errors**2).sum(axis=1)
