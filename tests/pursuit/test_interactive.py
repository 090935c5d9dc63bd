"""What an interactive pursuit records, without a window."""

import tracemalloc
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import numpy as np
import pytest

from epviewer.geometry import annocells, boxes, solids
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.solids import Solid
from epviewer.photos.decoder import Photo
from epviewer.pursuit.evidence import collect_evidence
from epviewer.pursuit.interactive import (
    RANKED_RULES,
    InteractivePursuit,
    PhotoContext,
    chain_agreement,
)
from epviewer.pursuit.policies import POLICIES, choose_top_cells
from epviewer.pursuit.question_narration import narrate_questions
from epviewer.pursuit.rules import RULE_NAMES
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings, QuestionRule
from epviewer.records.detections import Detections
from epviewer.records.differences import diff_detections
from epviewer.records.steps import asked_cells
from tests.support import default_fixtures, dissertation_fixtures

PHOTO = Photo(Path(), np.zeros((480, 640, 3), np.uint8))


def watch(fake_detector, settings):
    return list(InteractivePursuit(PhotoContext(fake_detector, PHOTO), settings, None).steps())


@pytest.fixture
def default_detector(sighting_model):
    fake_objects = default_fixtures.place_settings(sighting_model.priors)
    return default_fixtures.FakeDefaultDetector(sighting_model, fake_objects)


@pytest.fixture(params=["default", "dissertation"])
def fake_detector(request, default_detector, model):
    if request.param == "default":
        return default_detector
    return dissertation_fixtures.FakeDissertationDetector(model)


@pytest.mark.parametrize("rule", RANKED_RULES)
@pytest.mark.slow
def test_watching_changes_no_result_and_gives_the_policy_s_own_ranking(fake_detector, rule):
    settings = PursuitSettings(questions=6, rule=rule)
    steps = watch(fake_detector, settings)
    unwatched = list(fake_detector.pursue(PHOTO, settings))
    assert np.array_equal(asked_cells(steps), asked_cells(unwatched))
    assert np.array_equal(steps[-1].detections.scores, unwatched[-1].detections.scores)
    for step in steps[1:]:
        ranking = step.ranking
        assert ranking.scores == pytest.approx(step.expected_information, abs=1e-4)
        assert ranking.runner_up_scores[1].max() <= ranking.scores[1] + 1e-4
        assert not np.isin(ranking.runners_up, asked_cells(steps[: step.number + 1])).any()
        if ranking.information_breakdown is not None:
            assert ranking.information_breakdown.sum(axis=(1, 2)) == pytest.approx(ranking.scores)
        assert sum(scene.weight for scene in step.belief.scenes) == pytest.approx(1)


@pytest.mark.slow
def test_a_new_policy_runs_under_both_recipes_and_is_given_no_false_reason(
    fake_detector, monkeypatch
):
    def by_plate(inputs):
        p_plate = inputs.belief.chances[:, 0]
        cells, _ = choose_top_cells(p_plate, inputs.unasked, inputs.count, inputs.rng)
        return cells, None

    monkeypatch.setitem(POLICIES, "plate", by_plate)
    steps = watch(fake_detector, PursuitSettings(questions=5, rule="plate"))
    assert len(set(asked_cells(steps))) == 5
    p_plate = steps[0].belief.chances[:, 0]
    assert p_plate[steps[1].answers.cells[0]] == p_plate.max()
    (question,) = narrate_questions(
        steps, PursuitMethod.EP, fake_detector.category_names, PHOTO.frame
    )
    assert question.reason_text.startswith("Asked by the rule")


def test_every_rule_has_a_policy_and_a_name():
    assert set(QuestionRule) == set(POLICIES) == set(RULE_NAMES)


@pytest.mark.slow
def test_the_evidence_for_a_detection_is_what_detect_writes(default_detector):
    steps = watch(default_detector, PursuitSettings(questions=8))
    unwatched = list(default_detector.pursue(PHOTO, PursuitSettings(questions=8)))
    for index, support in enumerate(unwatched[-1].detections.support):
        evidence = collect_evidence(steps, steps[-1].detections, index, PHOTO.frame)
        scores = {item.question: item.score for item in evidence}
        questions = np.flatnonzero(np.isfinite(support)).tolist()
        expected = {question: support[question] for question in questions}
        assert scores == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_an_answer_of_catnet_supports_what_it_names_and_opposes_the_rest(model):
    fake_detector = dissertation_fixtures.FakeDissertationDetector(model)
    steps = watch(fake_detector, PursuitSettings(PursuitMethod.TILING, 10))
    true_boxes, categories = dissertation_fixtures.true_objects(model.priors)
    annobits = annocells.annobits(true_boxes, categories, 4)
    outcomes = set()
    for category in range(4):
        first_box = PHOTO.frame.to_pixels(true_boxes[:1])
        detections = Detections(first_box, np.array([category]), np.ones(1))
        for item in collect_evidence(steps, detections, 0, PHOTO.frame):
            assert item.is_supporting == annobits[item.cell, category]
            outcomes.add(item.is_supporting)
    assert outcomes == {True, False}


def test_agreement_is_the_fraction_that_chains_have_in_common():
    even = np.full(4, 0.25)
    apart = np.eye(4)[..., None]
    assert chain_agreement(even, np.full((4, 3, 2), 0.3)) == pytest.approx(1)
    assert chain_agreement(even, apart) == pytest.approx(0.25)
    assert chain_agreement(np.array([1.0, 0, 0, 0]), apart) == pytest.approx(1)


@pytest.mark.slow
def test_a_step_is_small_enough_for_500_to_fit_in_100_mb(fake_detector):
    sent = ForkingPickler.dumps(watch(fake_detector, PursuitSettings(questions=4))[-1])
    tracemalloc.start()
    received = ForkingPickler.loads(sent)
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert received.belief.marginals.nbytes < size < 100e6 / 500


def test_support_is_packed_to_the_patches_that_contained_the_object(rng):
    support = np.where(rng.random((50, 1000)) < 0.02, rng.random((50, 1000)), np.nan)
    detections = Detections(np.zeros((50, 4)), np.zeros(50, int), rng.random(50), None, support)
    packed = detections.pack_support().above_threshold(0.5)
    unpacked = detections.above_threshold(0.5)
    all_packed = detections.pack_support()
    assert all_packed.support.nbytes + all_packed.support_questions.nbytes < support.nbytes / 40
    for index in range(len(unpacked.scores)):
        assert np.array_equal(packed.evidence(index)[0], unpacked.evidence(index)[0])
        assert packed.evidence(index)[1] == pytest.approx(unpacked.evidence(index)[1], abs=1e-3)


def test_the_quick_rims_give_the_exact_boxes():
    plate_and_bottle = [
        Solid(Ellipse(0.2, -0.1, 0.12, 0.03, 0.7), 0.01),
        Solid(Ellipse(-0.2, 0.2, 0.04, 0.04), 0.3),
    ]
    rims = solids.project_rims(
        np.array([solid.as_row for solid in plate_and_bottle]), dissertation_fixtures.CAMERA.matrix
    )
    assert boxes.bounding_box(rims) == pytest.approx(
        np.array([solid.box(dissertation_fixtures.CAMERA) for solid in plate_and_bottle]), abs=3e-3
    )


def test_the_nearest_annocell_is_the_nearest(rng):
    points = rng.random((200, 2))
    for level in range(4):
        apart = np.linalg.norm(points[:, None] - boxes.centres(annocells.BOXES), axis=-1)
        expected = np.where(level == annocells.LEVELS, apart, 9).argmin(axis=1)
        assert np.array_equal(annocells.nearest_cells(points, level), expected)


def test_differences_tell_removed_added_and_moved_apart():
    def detections_from(*rows):
        table = np.array(rows, float)
        return Detections(table[:, 2:], table[:, 0].astype(int), table[:, 1])

    before = detections_from(
        (0, 0.9, 0, 0, 10, 10), (0, 0.8, 20, 0, 30, 10), (1, 0.7, 40, 0, 50, 10),
        (2, 0.6, 60, 0, 70, 10), (0, 0.5, 0, 20, 30, 50),
    )  # fmt: skip
    after = detections_from(
        (0, 0.9, 0, 0, 10, 11), (0, 0.8, 23, 0, 33, 10), (3, 0.7, 60, 0, 70, 10),
        (0, 0.6, 10, 30, 22, 42), (1, 0.1, 40, 0, 50, 10),
    )  # fmt: skip
    differences = diff_detections(before, after, 0.4)
    assert [(change.kind, change.before, change.after) for change in differences] == [
        ("removed", 2, 4),
        ("removed", 3, None),
        ("added", None, 2),
        ("moved", 1, 1),
        ("moved", 4, 3),
    ]
