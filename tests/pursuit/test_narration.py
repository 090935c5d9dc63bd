"""All that the inspector says of a run is true of its records."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from epviewer.geometry import annocells, boxes
from epviewer.photos.decoder import Photo
from epviewer.pursuit.changes import find_lost_objects, trace_object
from epviewer.pursuit.interactive import InteractivePursuit, Intervention, PhotoContext
from epviewer.pursuit.interventions import plan_answer, user_answer
from epviewer.pursuit.object_narration import ObjectNarration
from epviewer.pursuit.question_narration import narrate_questions
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings, QuestionRule
from epviewer.records.answers import AnswerSource
from epviewer.records.detections import Detections
from epviewer.records.identities import identify_steps
from epviewer.store.run_encoding import decode_steps, encode_steps
from tests.support import default_fixtures, dissertation_fixtures, outlined_run
from tests.support.default_fixtures import BOTTLE, GLASS
from tests.support.fact_checker import QuestionChecker
from tests.support.narrated_runs import check_objects, check_questions

PHOTO = Photo(Path(), np.zeros((480, 640, 3), np.uint8))
FRAME = PHOTO.frame
NAMES = ["plate", "bottle", "glass", "utensil"]


@pytest.fixture
def detector(sighting_model):
    """It sees a laid table, with doubtful things and near duplicates on it."""
    laid = default_fixtures.place_settings(sighting_model.priors)
    duplicates = laid[:-1] + np.array([0, 0.006, 0.004, 0.008, 0.006, 0])
    duplicates[:, 5] = 0.6
    doubtful = [
        [GLASS, 0.30, 0.30, 0.35, 0.40, 0.5],
        [GLASS, 0.62, 0.50, 0.67, 0.60, 0.75],
        [BOTTLE, 0.05, 0.14, 0.08, 0.24, 0.85],
    ]
    return default_fixtures.FakeDefaultDetector(
        sighting_model, np.vstack([duplicates, doubtful, laid])
    )


def start(detector, settings):
    return InteractivePursuit(PhotoContext(detector, PHOTO), settings, None)


def check_run(steps, method):
    kinds = Counter()
    for count in range(2, len(steps) + 1):
        for threshold in (0.4, 0.7):
            kinds += check_questions(steps[:count], method, NAMES, FRAME, threshold)
    return kinds + check_objects(steps, NAMES, FRAME)


def branch(detector, steps, cell, objects):
    """The steps up to the one that has the user's answer, and the pursuit that stands there."""
    step_number, intervention = plan_answer(steps, cell, objects)
    pursuit = start(detector, PursuitSettings(questions=12))
    for step in steps[1:step_number]:
        pursuit.replay(step)
    return [*steps[:step_number], pursuit.advance(intervention)], pursuit


def score_at(step, box, category):
    detections = step.detections
    is_there = (boxes.iou(detections.boxes, box) > 0.5) & (detections.categories == category)
    return detections.scores[is_there].max(initial=0)


@pytest.mark.slow
def test_every_kind_of_sentence_is_true_over_whole_runs(detector):
    kinds = Counter()
    for settings in (
        PursuitSettings(questions=13),
        PursuitSettings(questions=6, rule=QuestionRule.ENTROPY),
        PursuitSettings(PursuitMethod.RANDOM, 8),
        PursuitSettings(PursuitMethod.CNN, 8),
    ):
        kinds += check_run(list(start(detector, settings).steps()), settings.method)
    for kind in ("added", "had", "annobit", "steady", "doubt", "topic", "against", "odds", "FAINT"):
        assert kinds[kind], kind


@pytest.mark.slow
def test_they_are_true_in_the_dissertation_s_recipe_too(model):
    fake_detector = dissertation_fixtures.FakeDissertationDetector(model)
    kinds = check_run(
        list(start(fake_detector, PursuitSettings(questions=6)).steps()), PursuitMethod.EP
    )
    assert kinds["the greatest"] + kinds["among the greatest"] == 12


@pytest.mark.slow
def test_a_run_saved_with_no_identities_gets_the_same_and_claims_no_odds(detector):
    steps = list(start(detector, PursuitSettings(questions=8)).steps())
    old_steps = [
        replace(step, detections=replace(step.detections, identities=None, odds=None))
        for step in steps
    ]
    opened = identify_steps(decode_steps(encode_steps(old_steps)))
    for step, again in zip(steps, opened, strict=True):
        assert np.array_equal(step.detections.identities, again.detections.identities)
    assert not check_run(opened, PursuitMethod.EP)["odds"]
    saved_odds = decode_steps(encode_steps(steps))[-1].detections.odds
    assert saved_odds.names == steps[-1].detections.odds.names


@pytest.mark.slow
def test_the_terms_add_up_exactly_and_each_follows_its_own_cause(detector):
    detector.fake_objects = np.vstack([[GLASS, 0.2, 0.4, 0.42, 0.7, 0.9], detector.fake_objects])
    steps = list(start(detector, PursuitSettings(questions=8)).steps())
    for step in steps:
        totals = step.detections.odds.log_odds.sum(axis=1)
        assert expit(totals) == pytest.approx(step.detections.scores, abs=1e-5)

    detections = steps[-1].detections
    terms = dict(zip(detections.odds.names, detections.odds.log_odds.T, strict=True))
    giant = boxes.iou(detections.boxes, FRAME.to_pixels(detector.fake_objects[0, 1:5])).argmax()
    assert detections.odds.relative_sizes[giant] > 2
    assert terms["size"][giant] < -0.1
    assert not terms["outline"].any()
    assert not terms["certain"].any()
    for row in np.flatnonzero(terms["rivals"] < -0.5):
        assert boxes.iou(detections.odds.rival_boxes[row], detections.boxes[row]) > 0


@pytest.mark.slow
def test_looks_that_miss_an_object_are_what_it_is_lost_by(detector):
    phantom = np.array([BOTTLE, 0.44, 0.28, 0.48, 0.40, 0.97])
    context = PhotoContext(detector, PHOTO)
    pursuit = InteractivePursuit(context, PursuitSettings(questions=12), None)
    seeing = default_fixtures.FakeDefaultDetector(
        detector.model, np.vstack([phantom, detector.fake_objects])
    )
    first = start(seeing, PursuitSettings()).advance(Intervention(0))
    steps = [pursuit.latest_step(), pursuit.advance(Intervention(retaken_step=first))]
    row = boxes.iou(steps[1].detections.boxes, FRAME.to_pixels(phantom[1:5])).argmax()
    identity = steps[1].detections.identities[row]
    holding_cells = np.flatnonzero(boxes.contains(annocells.BOXES, phantom[1:5]))
    steps += [pursuit.advance(Intervention(cell)) for cell in holding_cells[1:4].tolist()]

    threshold = steps[1].detections.scores[row]
    assert identity in find_lost_objects(steps, threshold).identities
    card = ObjectNarration(steps, trace_object(steps, identity), NAMES, FRAME)
    assert card.describe_history(threshold).startswith("Lost at step 2")
    assert min(card.odds_rows, key=lambda row: row.log_odds).term in ("misses", "grouping")
    assert {item.verdict.name for item in card.evidence[1:]} == {"MISSED"}
    assert check_run(steps, PursuitMethod.EP)["MISSED"]


@pytest.mark.slow
def test_overruling_with_no_edit_removes_nothing_and_lowers_nothing(detector):
    steps = list(start(detector, PursuitSettings(questions=6)).steps())
    cut_count = 0
    for step in steps[1:]:
        for cell in step.answers.cells.tolist():
            objects = user_answer(step, cell, FRAME)
            shares = boxes.covered_share(objects.shown.boxes, annocells.BOXES[cell])
            cut_count += ((shares > 0) & objects.shown.is_truncated).sum()
            new_steps, _ = branch(detector, steps, cell, objects)
            shown = step.detections.above_threshold(0.4)
            for box, category, score in zip(
                shown.boxes, shown.categories, shown.scores, strict=True
            ):
                assert score_at(new_steps[-1], box, category) >= score - 1e-9
            odds = new_steps[-1].detections.odds
            assert odds.log_odds[:, odds.names.index("held")].min() > -1e-6  # a floor only lifts
            assert AnswerSource.USER in new_steps[-1].answers.sources
            check_questions(new_steps, PursuitMethod.EP, NAMES, FRAME)
    assert cut_count


@pytest.mark.slow
def test_a_deleted_box_goes_for_good_though_its_object_sticks_out_of_the_annocell(detector):
    steps = list(start(detector, PursuitSettings(questions=2)).steps())
    detections = steps[-1].detections
    unit_box = FRAME.to_unit(detections.boxes[0])
    shares = boxes.covered_share(unit_box, annocells.BOXES)
    cell = int((shares * (shares < 0.99)).argmax())
    seen_boxes = detections.boxes.copy()  # as if its outline had pulled the box inside
    seen_boxes[0] = FRAME.to_pixels(boxes.intersection(unit_box, annocells.BOXES[cell]))
    objects = user_answer(
        replace(steps[-1], detections=replace(detections, boxes=seen_boxes)), cell, FRAME
    )
    objects = replace(objects, boxes=objects.boxes[1:], categories=objects.categories[1:])

    steps, pursuit = branch(detector, steps, cell, objects)
    steps.append(pursuit.advance(Intervention()))
    for step in steps[-2:]:
        assert score_at(step, detections.boxes[0], detections.categories[0]) == 0
    card = ObjectNarration(steps, trace_object(steps, detections.identities[0]), NAMES, FRAME)
    assert (card.title[-10:], card.odds_rows[-1].term) == ("under 0.01", "certain")
    assert check_run(steps, PursuitMethod.EP)["removed"]


@pytest.mark.slow
def test_the_later_of_two_answers_has_the_last_word(detector):
    steps = list(start(detector, PursuitSettings(questions=2)).steps())
    box = steps[-1].detections.boxes[0]
    category = steps[-1].detections.categories[0]
    cells = np.flatnonzero(boxes.contains(annocells.BOXES, FRAME.to_unit(box)))
    first, second = np.setdiff1d(cells, steps[-1].answers.cells)[:2].tolist()
    steps, _ = branch(detector, steps, first, user_answer(steps[-1], first, FRAME))
    assert score_at(steps[-1], box, category) > 0.99
    objects = user_answer(steps[-1], second, FRAME)
    nothing = replace(objects, boxes=objects.boxes[:0], categories=objects.categories[:0])
    steps, _ = branch(detector, steps, second, nothing)
    assert score_at(steps[-1], box, category) == 0


def hand_made_steps(*scores_and_boxes):
    """Steps that ask about the whole photo, each with these utensils, and no scene model."""
    steps = []
    for rows in scores_and_boxes:
        table = np.reshape(rows, (-1, 5))
        detections = Detections(table[:, 1:], np.full(len(table), 3), table[:, 0])
        step = outlined_run.outlined_step(None, detections)
        steps.append(replace(step, belief=None, answers=replace(step.answers, cells=np.array([0]))))
    return identify_steps(steps)


def effect_of(steps):
    (question,) = narrate_questions(steps, PursuitMethod.CNN, NAMES, FRAME)
    return question.describe_effect()


FORK = (100, 100, 200, 140)
SAME_FORK = (104, 100, 204, 142)
KNIFE = (100, 122, 200, 162)


def test_the_identity_stays_with_the_reading_that_is_believed():
    steps = hand_made_steps([(0.91, *FORK), (0.1, *SAME_FORK)], [(0.95, *SAME_FORK), (0.1, *FORK)])
    assert effect_of(steps) == "The answer raised utensil (0.91 → 0.95)."


def test_a_neighbour_does_not_inherit_it_and_an_object_that_returns_has_it_again():
    steps = hand_made_steps([(0.9, *FORK)], [(0.8, *KNIFE), (0.1, *FORK)], [], [(0.7, *FORK)])
    assert effect_of(steps[:2]) == (
        "The answer added utensil (unlisted → 0.80) and removed utensil (0.90 → 0.10)."
    )
    assert trace_object(steps, steps[0].detections.identities[0]).scores.tolist() == [
        0.9,
        0.1,
        0,
        0.7,
    ]


def test_noise_and_what_no_answer_showed_are_not_put_down_to_the_answer():
    far = (500, 400, 600, 440)
    steps = hand_made_steps([(0.38, *FORK), (0.1, *far)], [(0.9, *far), (0.43, *FORK)])
    top_left_quarter = replace(steps[1].answers, cells=np.array([1]))
    belief = outlined_run.outlined_step(None).belief
    steps = [replace(step, belief=belief, answers=top_left_quarter) for step in steps]
    assert effect_of(steps).endswith(
        "The answer had no clear effect on a score. With no clear cause, 2 scores crossed 0.40."
    )


def test_a_score_just_under_the_threshold_is_not_written_as_if_it_reached_it():
    steps = hand_made_steps([(0.92, *FORK)], [(0.3996, *FORK)])
    assert effect_of(steps) == "The answer removed utensil (0.92 → 0.399)."


def test_a_single_score_that_crosses_by_itself_is_named():
    steps = hand_made_steps([(0.46, *FORK)], [(0.35, *FORK)])
    belief = outlined_run.outlined_step(None).belief
    steps = [replace(step, belief=belief) for step in steps]
    assert effect_of(steps).endswith("With no clear cause, utensil (0.46 → 0.35) crossed 0.40.")


@pytest.mark.parametrize(
    "sentence",
    [
        "The answer lowered utensil (0.91 → 0.10).",
        "The answer raised plate (0.91 → 0.95).",
        "The answer added 2 detections.",
        "With no clear cause, utensil (0.91 → 0.10) crossed 0.40.",
    ],
)
def test_the_checker_refuses_a_false_sentence(sentence):
    steps = hand_made_steps([(0.91, *FORK), (0.1, *SAME_FORK)], [(0.95, *SAME_FORK), (0.1, *FORK)])
    checker = QuestionChecker(steps, 0, NAMES, FRAME, threshold=0.4, noise=0.15)
    checker.check_effect(effect_of(steps))
    with pytest.raises(AssertionError):
        checker.check_effect(sentence)
