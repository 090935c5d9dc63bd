"""Fitting the default recipe's answer model to labelled photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.optimize
import scipy.sparse
from scipy.special import expit

from epviewer.geometry import boxes, matching
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.sightings.answer_model import REAL, Emission, Kind, error_features
from epviewer.inference.sightings.answering import patches_of
from epviewer.inference.sightings.candidates import FEATURES, candidates
from epviewer.inference.sightings.groups import grouped
from epviewer.inference.things.state import ERROR_DEGREES
from epviewer.inference.things.views import OUT_OF_VIEW, VIEW_COUNT, views_in, windows_of
from epviewer.scene.answers import Answers, Sightings
from epviewer.scene.examples import Example
from epviewer.scene.looks import Looker

# Every fit is pulled towards a plausible start, so that a few photos give a sane model.
CALIBRATION_START = {"constant": -1.0, "detr": 1.0, "owl": 0.6, "cut": -1.0}
EMISSION_START = np.array(
    [1, 1, 0, -1, -1, -1, 1, 2, 2, 2, 2, 0.5, -1, 0, 0, 0, 0, 0, 0, 1, -1, -0.3, -0.7, -0.3]
)
ERROR_START = np.array([-2.8, -0.1, -0.1, 0.3])
PULL = 2.0
# Scores are what users see, so telling things apart counts for more than predicting the looks.
LOOKS_WEIGHT = 0.1
NEAR = 0.35  # intersection over union from which a sighting is a try at a labelled object


def logistic_fit(features: Floats, truths: Bools, start: Floats, pull: float = PULL) -> Floats:
    def loss(weights: Floats) -> tuple[float, Floats]:
        odds, off = features @ weights, weights - start
        value = np.logaddexp(0, odds).sum() - odds[truths].sum() + pull * off @ off / 2
        return float(value), (expit(odds) - truths) @ features + pull * off

    return np.asarray(scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x)


def judged(example: Example, category: int, found: Floats) -> tuple[Bools, Bools]:
    """For boxes in order of merit: which are hits, and which the labels settle at all."""
    objects, counted = example.matched(category, found, matching.box_agreement, example.doubtful)
    return objects >= 0, counted & example.labelled[category]


def fit_calibration(
    category: int, examples: Sequence[Example], lookers: Sequence[Looker], cells: Sequence[Ints]
) -> tuple[float, ...]:
    """The category after the last is the table."""
    features: list[Floats] = [np.zeros((0, len(FEATURES)))]
    truths = [np.zeros(0, bool)]
    for example, looker, asked in zip(examples, lookers, cells, strict=True):
        for cell, patch in zip(asked.tolist(), patches_of(example.frame, asked), strict=True):
            found = candidates(looker([cell])[0], category, patch)
            if category < len(example.labelled):
                hits, counted = judged(example, category, found.boxes)
            else:  # a patch seldom holds a table whole, so the part that it shows will do
                tables = np.reshape([boxes.around(top) for top in example.tables or ()], (-1, 4))
                parts = boxes.intersection(tables, patch.region)
                agreement = matching.box_agreement(found.boxes, parts)
                hits = matching.match(agreement, np.zeros(len(parts), bool))[0]
                counted = np.full(len(hits), example.tables is not None)
            features.append(found.features[counted])
            truths.append(hits[counted])
    start = np.array([CALIBRATION_START.get(name, 0) for name in FEATURES])
    weights = logistic_fit(np.vstack(features), np.concatenate(truths), start)
    return tuple(weights.round(4).tolist())


@dataclass(frozen=True, eq=False)
class _Track:
    """A thing, through all the answers about its photo."""

    box: Floats
    views: Ints
    scores: Floats  # zero where it was not sighted
    real: bool


def fit_kinds(examples: Sequence[Example], answers: Sequence[Sequence[Answers]]) -> list[Kind]:
    """`answers` has some sets of answers for each photo, the fullest first."""
    count = len(examples[0].labelled)
    tracks: list[list[_Track]] = [[] for _ in range(count)]
    for example, sets in zip(examples, answers, strict=True):
        for some in sets:
            for category, track in _tracks(example, some):
                tracks[category].append(track)
    kinds = []
    for category, own in enumerate(tracks):
        photos = sum(len(s) for e, s in zip(examples, answers, strict=True) if e.labelled[category])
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
            Kind(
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


def _tracks(example: Example, answers: Answers) -> list[tuple[int, _Track]]:
    windows, sightings = windows_of(example.frame)[answers.cells], _sightings(answers)
    groups = grouped(sightings, windows[:, :4], len(example.labelled))
    scores, tracks = np.append(sightings.scores, 0)[groups.members], []
    for category in np.flatnonzero(example.labelled).tolist():
        own = groups.categories == category
        hits, counted = judged(example, category, groups.boxes[own])
        true = example.sure[0][example.sure[1] == category]
        unseen = true[(boxes.iou(true[:, None], groups.boxes[None, own]) < NEAR).all(axis=1)]
        found = np.vstack([groups.boxes[own][counted], unseen])
        said = np.vstack([scores[own][counted], np.zeros((len(unseen), len(windows)))])
        real = [*hits[counted], *[True] * len(unseen)]
        columns = zip(found, views_in(windows, found), said, real, strict=True)
        tracks += [(category, _Track(*row)) for row in columns]
    return tracks


def _emission(vector: Floats) -> Emission:
    v = vector.tolist()
    by_size = (*v[5:11],), v[11], v[12], (*v[13:19],), v[19]
    return Emission((*v[:5],), *by_size, (v[20], v[21]), (v[22], v[23]))


def _fit_emission(tracks: Sequence[_Track], repeats: int) -> Emission:
    if not tracks:
        return _emission(EMISSION_START)
    owners = np.repeat(np.arange(len(tracks)), [len(track.views) for track in tracks])
    views = np.concatenate([track.views for track in tracks])
    scores = np.concatenate([track.scores for track in tracks])
    sighted = (scores > 0) & (views != OUT_OF_VIEW)
    misses = np.zeros((len(tracks), VIEW_COUNT))
    np.add.at(misses, (owners[~sighted], views[~sighted]), 1)
    owners, views, scores = owners[sighted], views[sighted], scores[sighted]
    by_track = scipy.sparse.csr_array(
        (np.ones(len(owners)), (owners, np.arange(len(owners)))), (len(tracks), len(owners))
    )
    verdicts = np.where(np.array([track.real for track in tracks])[:, None], REAL, 1 - REAL)
    # Look-alikes that were never sighted are not on record, so the unsighted teach no verdict.
    seen = np.bincount(owners, minlength=len(tracks)) > 0

    def loss(vector: Floats) -> float:
        emission = _emission(vector)
        logs = misses @ np.log(emission.missed + 1e-12)
        logs += by_track @ np.log(emission.density(scores, views))
        top = logs.max(axis=1)
        joint = emission.clarity_prior * np.exp(logs - top[:, None])
        both = np.log((joint * verdicts).sum(axis=1))
        verdict = (both - np.log(joint.sum(axis=1)))[seen].sum()
        fit = verdict + LOOKS_WEIGHT * (both + top).sum()
        return float(((vector - EMISSION_START) ** 2).sum() / 2 - fit / repeats)

    options = {"maxiter": 60, "ftol": 1e-6}
    best = scipy.optimize.minimize(loss, EMISSION_START, method="L-BFGS-B", options=options)  # type: ignore[call-overload]
    return _emission(best.x.round(4))


def _fit_error(
    category: int, examples: Sequence[Example], answers: Sequence[Answers]
) -> tuple[float, float, float, float]:
    rows, squares = [np.zeros((0, 4))], [np.zeros(0)]
    for example, given in zip(examples, answers, strict=True):
        own = _sightings(given).only(_sightings(given).categories == category)
        true = example.sure[0][example.sure[1] == category]
        if len(true) and len(own.rows):
            windows = windows_of(example.frame)[given.cells[own.rows]]
            parts = boxes.intersection(true[None], windows[:, None, :4])
            fits = boxes.iou(own.boxes[:, None], parts)
            near = fits.max(axis=1) >= NEAR
            meant = parts[np.arange(len(parts)), fits.argmax(axis=1)][near]
            errors = (own.boxes[near] - meant) / np.tile(boxes.sides(meant), 2)
            pixels = boxes.longest_side(own.boxes) * windows[:, 4]
            rows.append(error_features(own.scores, pixels, own.cut.astype(float))[near])
            squares.append((errors**2).sum(axis=1))
    features, square = np.vstack(rows), np.concatenate(squares)

    def loss(weights: Floats) -> float:
        logs = features @ weights
        tails = (ERROR_DEGREES + 4) / 2 * np.log1p(square * np.exp(-2 * logs) / ERROR_DEGREES)
        return float((4 * logs + tails).sum() + 10 * ((weights - ERROR_START) ** 2).sum())

    a, b, c, d = scipy.optimize.minimize(loss, ERROR_START).x.round(4).tolist()
    return a, b, c, d
