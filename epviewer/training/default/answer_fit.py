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
from epviewer.inference.sightings.candidates import CALIBRATION_FEATURES, find_candidates
from epviewer.inference.sightings.groups import group_sightings
from epviewer.records.answers import Answers, Sightings
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.raw_detections import PatchDetector

# Every fit is pulled towards a plausible start, so that a few photos give a sane model.
CALIBRATION_START = {"constant": -1.0, "detr": 1.0, "owl": 0.6, "cut": -1.0}
EMISSION_START = np.array(
    [1, 1, 0, -1, -1, -1, 1, 2, 2, 2, 2, 0.5, -1, 0, 0, 0, 0, 0, 0, 1, -1, -0.3, -0.7, -0.3]
)
BOX_ERROR_START = np.array([-2.8, -0.1, -0.1, 0.3])
L2_PENALTY = 2.0
# Scores are what users see, so telling things apart counts for more than predicting the looks.
GENERATIVE_WEIGHT = 0.1
NEAR_IOU = 0.35  # intersection over union from which a sighting is a try at a labelled object


def fit_logistic(
    features: Floats, truths: Bools, start: Floats, pull: float = L2_PENALTY
) -> Floats:
    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = features @ weights
        off = weights - start
        value = np.logaddexp(0, odds).sum() - odds[truths].sum() + pull * off @ off / 2
        return float(value), (expit(odds) - truths) @ features + pull * off

    return np.asarray(scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x)


def match_to_labels(example: GroundTruth, category: int, found: Floats) -> tuple[Bools, Bools]:
    """For boxes in order of merit: which are hits, and which the labels settle at all."""
    objects, counted = example.match_detections(
        category, found, matching.box_overlap, example.is_ignored
    )
    return objects >= 0, counted & example.is_complete[category]


def fit_calibration(
    category: int,
    examples: Sequence[GroundTruth],
    lookers: Sequence[PatchDetector],
    cells: Sequence[Ints],
) -> tuple[float, ...]:
    """The category after the last is the table."""
    features: list[Floats] = [np.zeros((0, len(CALIBRATION_FEATURES)))]
    truths = [np.zeros(0, bool)]
    for example, looker, asked in zip(examples, lookers, cells, strict=True):
        for cell, patch in zip(asked.tolist(), patch_geometries(example.frame, asked), strict=True):
            found = find_candidates(looker([cell])[0], category, patch)
            if category < len(example.is_complete):
                hits, counted = match_to_labels(example, category, found.boxes)
            else:  # a patch seldom holds a table whole, so the part that it shows will do
                tables = np.reshape(
                    [boxes.bounding_box(top) for top in example.tables or ()], (-1, 4)
                )
                parts = boxes.intersection(tables, patch.region)
                agreement = matching.box_overlap(found.boxes, parts)
                hits = matching.match_detections(agreement, np.zeros(len(parts), bool))[0]
                counted = np.full(len(hits), example.tables is not None)
            features.append(found.features[counted])
            truths.append(hits[counted])
    start = np.array([CALIBRATION_START.get(name, 0) for name in CALIBRATION_FEATURES])
    weights = fit_logistic(np.vstack(features), np.concatenate(truths), start)
    return tuple(weights.round(4).tolist())


@dataclass(frozen=True, eq=False)
class _Track:
    """A thing, through all the answers about its photo."""

    box: Floats
    views: Ints
    scores: Floats  # zero where it was not sighted
    real: bool


def fit_category_models(
    examples: Sequence[GroundTruth], answers: Sequence[Sequence[Answers]]
) -> list[CategoryModel]:
    """`answers` has some sets of answers for each photo, the fullest first."""
    count = len(examples[0].is_complete)
    tracks: list[list[_Track]] = [[] for _ in range(count)]
    for example, sets in zip(examples, answers, strict=True):
        for some in sets:
            for category, track in _tracks(example, some):
                tracks[category].append(track)
    kinds = []
    for category, own in enumerate(tracks):
        photos = sum(
            len(s) for e, s in zip(examples, answers, strict=True) if e.is_complete[category]
        )
        # Three made-up boxes keep the spreads positive.
        sides = np.array(
            [[0.03, 0.06], [0.1, 0.1], [0.3, 0.15], *(boxes.sides(t.box) for t in own)]
        )
        logs = np.log(np.maximum(sides, 1e-3))
        size, aspect = (
            (round(float(part.mean()), 3), round(float(part.std()), 3))
            for part in (logs.mean(axis=1), logs[:, 1] - logs[:, 0])
        )
        kinds.append(
            CategoryModel(
                _fit_emission(own, len(answers[0])),
                _fit_error(category, examples, [sets[0] for sets in answers]),
                round((len(own) + 1) / (photos + 1), 3),
                size,
                aspect,
            )
        )
    return kinds


def _sightings(answers: Answers) -> Sightings:
    assert answers.sightings
    return answers.sightings


def _tracks(example: GroundTruth, answers: Answers) -> list[tuple[int, _Track]]:
    windows = build_patch_regions(example.frame)[answers.cells]
    sightings = _sightings(answers)
    groups = group_sightings(sightings, windows[:, :4], len(example.is_complete))
    scores = np.append(sightings.scores, 0)[groups.members]
    tracks = []
    for category in np.flatnonzero(example.is_complete).tolist():
        own = groups.categories == category
        hits, counted = match_to_labels(example, category, groups.boxes[own])
        true = example.certain_objects[0][example.certain_objects[1] == category]
        unseen = true[(boxes.iou(true[:, None], groups.boxes[None, own]) < NEAR_IOU).all(axis=1)]
        found = np.vstack([groups.boxes[own][counted], unseen])
        said = np.vstack([scores[own][counted], np.zeros((len(unseen), len(windows)))])
        real = [*hits[counted], *[True] * len(unseen)]
        columns = zip(found, classify_visibilities(windows, found), said, real, strict=True)
        tracks += [(category, _Track(*row)) for row in columns]
    return tracks


def _emission(vector: Floats) -> EmissionModel:
    v = vector.tolist()
    by_size = (*v[5:11],), v[11], v[12], (*v[13:19],), v[19]
    return EmissionModel((*v[:5],), *by_size, (v[20], v[21]), (v[22], v[23]))


def _fit_emission(tracks: Sequence[_Track], repeats: int) -> EmissionModel:
    if not tracks:
        return _emission(EMISSION_START)
    owners = np.repeat(np.arange(len(tracks)), [len(track.views) for track in tracks])
    views = np.concatenate([track.views for track in tracks])
    scores = np.concatenate([track.scores for track in tracks])
    sighted = (scores > 0) & (views != NOT_VISIBLE)
    misses = np.zeros((len(tracks), VISIBILITY_COUNT))
    np.add.at(misses, (owners[~sighted], views[~sighted]), 1)
    owners = owners[sighted]
    views = views[sighted]
    scores = scores[sighted]
    by_track = scipy.sparse.csr_array(
        (np.ones(len(owners)), (owners, np.arange(len(owners)))), (len(tracks), len(owners))
    )
    verdicts = np.where(
        np.array([track.real for track in tracks])[:, None],
        REAL_PROBABILITIES,
        1 - REAL_PROBABILITIES,
    )
    # Look-alikes that were never sighted are not on record, so the unsighted teach no verdict.
    seen = np.bincount(owners, minlength=len(tracks)) > 0

    def loss(vector: Floats) -> float:
        emission = _emission(vector)
        logs = misses @ np.log(emission.miss_probabilities + 1e-12)
        logs += by_track @ np.log(emission.score_density(scores, views))
        top = logs.max(axis=1)
        joint = emission.objectness_prior * np.exp(logs - top[:, None])
        both = np.log((joint * verdicts).sum(axis=1))
        verdict = (both - np.log(joint.sum(axis=1)))[seen].sum()
        fit = verdict + GENERATIVE_WEIGHT * (both + top).sum()
        return float(((vector - EMISSION_START) ** 2).sum() / 2 - fit / repeats)

    options = {"maxiter": 60, "ftol": 1e-6}
    best = scipy.optimize.minimize(loss, EMISSION_START, method="L-BFGS-B", options=options)  # type: ignore[call-overload]
    return _emission(best.x.round(4))


def _fit_error(
    category: int, examples: Sequence[GroundTruth], answers: Sequence[Answers]
) -> tuple[float, float, float, float]:
    rows = [np.zeros((0, 4))]
    squares = [np.zeros(0)]
    for example, given in zip(examples, answers, strict=True):
        own = _sightings(given).select(_sightings(given).categories == category)
        true = example.certain_objects[0][example.certain_objects[1] == category]
        if len(true) and len(own.answer_rows):
            windows = build_patch_regions(example.frame)[given.cells[own.answer_rows]]
            parts = boxes.intersection(true[None], windows[:, None, :4])
            fits = boxes.iou(own.boxes[:, None], parts)
            near = fits.max(axis=1) >= NEAR_IOU
            meant = parts[np.arange(len(parts)), fits.argmax(axis=1)][near]
            errors = (own.boxes[near] - meant) / np.tile(boxes.sides(meant), 2)
            pixels = boxes.longest_side(own.boxes) * windows[:, 4]
            rows.append(
                box_error_features(own.scores, pixels, own.is_truncated.astype(float))[near]
            )
            squares.append((errors**2).sum(axis=1))
    features = np.vstack(rows)
    square = np.concatenate(squares)

    def loss(weights: Floats) -> float:
        logs = features @ weights
        tails = (BOX_ERROR_DOF + 4) / 2 * np.log1p(square * np.exp(-2 * logs) / BOX_ERROR_DOF)
        return float((4 * logs + tails).sum() + 10 * ((weights - BOX_ERROR_START) ** 2).sum())

    a, b, c, d = scipy.optimize.minimize(loss, BOX_ERROR_START).x.round(4).tolist()
    return a, b, c, d
