"""The joint distribution of which objects are real, and the annoints that follow from it."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from epviewer.geometry import annocells, boxes
from epviewer.inference.scene.annoints import (
    BOX_DRAW_COUNT,
    EDGE_ERROR,
    annoint_marginals,
    draw_boxes,
)
from epviewer.inference.scene.presence import (
    SCORE_FEATURES,
    OutlineEvidence,
    PresenceEvidence,
    features_given_truth,
    sample_presence,
)
from epviewer.pursuit.default.held_scores import sample_presence_above

BOX = [0.3, 0.3, 0.4, 0.5]
OWN_ODDS = np.tile([name == "objectness" for name in SCORE_FEATURES], (2, 1)) * 1.0


def evidence_of(categories, object_boxes, probabilities):
    count = len(categories)
    return PresenceEvidence(
        categories=np.array(categories),
        boxes=np.array(object_boxes),
        appearance_log_odds=logit(probabilities),
        place_log_odds=np.zeros(count),
        best_scores=np.full(count, 0.5),
        outlines=OutlineEvidence.lacking(count),
        known=np.full(count, np.nan),
    )


def test_two_readings_of_one_box_are_never_both_real(rng):
    evidence = evidence_of([0, 1, 1], [BOX, BOX, [0.6, 0.6, 0.7, 0.7]], [0.6, 0.8, 0.7])
    presence = sample_presence(evidence, OWN_ODDS, rng)
    assert not presence.samples[:2].all(axis=0).any()
    assert presence.probabilities == pytest.approx([0.6 * 0.2, 0.8, 0.7], abs=0.005)


def test_outlines_overrule_boxes_on_who_is_a_rival(rng):
    """Crossed cutlery shares a box, and a glass may be boxed with its stem and without."""
    evidence = evidence_of([0, 0, 1, 1], [BOX, BOX, BOX, [0.3, 0.3, 0.4, 0.4]], [0.9] * 4)
    are_rivals = np.zeros((4, 4), bool)
    are_rivals[2:, 2:] = True
    outlines = OutlineEvidence(np.zeros(4), cover=are_rivals * 0.9, are_rivals=are_rivals)
    presence = sample_presence(replace(evidence, outlines=outlines), OWN_ODDS, rng)
    assert presence.probabilities == pytest.approx([0.9, 0.9, 0.9, 0.09], abs=0.005)


def test_a_held_object_keeps_its_floor_and_says_what_its_rival_would_have_cost(rng):
    evidence = evidence_of([0, 1], [BOX, BOX], [0.6, 0.8])
    presence, _, unheld = sample_presence_above(evidence, np.array([0.5, 0]), OWN_ODDS, rng)
    assert presence.probabilities[0] == pytest.approx(0.5)
    assert unheld[0] == pytest.approx(0.6 * 0.2, abs=0.005)


def test_a_certain_answer_beats_any_score(rng):
    evidence = evidence_of([0, 1, 1], [BOX, BOX, [0.6, 0.6, 0.7, 0.7]], [0.05, 0.99, 0.99])
    presence = sample_presence(replace(evidence, known=np.array([1, np.nan, 0])), OWN_ODDS, rng)
    assert presence.probabilities.tolist() == [1, 0, 0]


def test_the_samples_follow_the_likelihood_that_training_maximises(rng):
    """Every state of six overlapping objects is weighed, one by one."""
    corners = rng.uniform(0.3, 0.36, (6, 2))
    object_boxes = np.hstack([corners, corners + rng.uniform(0.06, 0.14, (6, 2))])
    object_boxes[5] = object_boxes[0] + 0.002
    evidence = evidence_of([0, 0, 0, 0, 1, 1], object_boxes, rng.uniform(0.4, 0.9, 6))
    weights = np.array([[0.3, 1, 0, 0, -2, -1, -0.5, -0.1], [0, 0.8, 0, 0, -1, 0, -1, 0]])

    states = np.array(list(itertools.product([False, True], repeat=6)))
    chances = []
    for is_real in states:
        features, is_ruled_out = features_given_truth(evidence, is_real)
        p_real = expit((features * weights[evidence.categories]).sum(axis=1)) * ~is_ruled_out
        chances.append(np.where(is_real, p_real, 1 - p_real).prod())
    assert sum(chances) == pytest.approx(1)

    presence = sample_presence(evidence, weights, rng)
    assert presence.probabilities == pytest.approx(chances @ states, abs=0.02)
    assert np.abs(presence.probabilities - expit(evidence.appearance_log_odds)).max() > 0.2
    together = presence.samples.astype(float) @ presence.samples.T / presence.samples.shape[1]
    assert together == pytest.approx((states.T * chances) @ states, abs=0.04)


def test_annoints_are_those_of_the_sampled_scenes_and_the_unsighted_objects(rng):
    corners = rng.uniform(0, 0.8, (9, 2))
    object_boxes = np.hstack([corners, corners + rng.uniform(0.02, 0.2, (9, 2))])
    categories = np.arange(9) % 3
    are_real = rng.random((9, 40)) < 0.5
    rates = rng.exponential(0.3, (annocells.CELL_COUNT, 3))

    marginals = annoint_marginals(object_boxes[None], categories, are_real, rates)

    for cell in range(0, annocells.CELL_COUNT, 13):
        is_held = boxes.contains(annocells.BOXES[cell], object_boxes)
        expected = np.zeros(8)
        for is_real in are_real.T:
            is_sighted = np.isin(range(3), categories[is_real & is_held])
            p_present = np.where(is_sighted, 1, 1 - np.exp(-rates[cell]))
            expected += np.where(annocells.annoint_bits(3), p_present, 1 - p_present).prod(axis=1)
        assert marginals[cell] == pytest.approx(expected / 40)


@pytest.mark.parametrize("edge", range(4))
@pytest.mark.parametrize("errors_inside", [-1.0, 0.0, 2.0])
def test_an_object_at_an_annocells_edge_may_lie_on_either_side(edge, errors_inside):
    cell = 13  # the middle of level 1, from 0.25 to 0.75
    side = 0.1
    box = np.array([0.45, 0.45, 0.55, 0.55])
    shift = 0.2 - errors_inside * EDGE_ERROR * side
    box[edge % 2 :: 2] += shift if edge >= 2 else -shift

    def chance(is_exact):
        draws = draw_boxes(box[None], np.array([is_exact]), np.array([0, 0, 1, 1.0]))
        always = np.ones((1, 4 * BOX_DRAW_COUNT), bool)
        return annoint_marginals(draws, np.array([0]), always, np.zeros((1036, 1)))[cell, 1]

    expected = 0.5 + errors_inside / (2 * np.sqrt(2 + errors_inside**2))  # Student's, for 2
    assert chance(False) == pytest.approx(expected, abs=0.5 / BOX_DRAW_COUNT)
    assert chance(True) == (errors_inside >= 0)
