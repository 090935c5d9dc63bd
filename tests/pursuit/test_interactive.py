"""What a watched pursuit records, without a window."""

import tracemalloc
from dataclasses import replace
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import numpy as np
import pytest

from epviewer.geometry import annocells, boxes, solids
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.solids import Solid
from epviewer.photos.decoder import Photo
from epviewer.pursuit.evidence import collect_evidence
from epviewer.pursuit.interactive import InteractivePursuit, PhotoContext, chain_agreement
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings, QuestionRule
from epviewer.records.detections import Detections
from epviewer.records.differences import diff_detections
from epviewer.records.steps import asked_cells
from tests.support import default_fixtures, dissertation_fixtures

PHOTO = Photo(Path(), np.zeros((480, 640, 3), np.uint8))


def watch(source, settings):
    return list(InteractivePursuit(PhotoContext(source, PHOTO), settings, None).steps())


@pytest.fixture(params=["default", "dissertation"])
def source(request, sighting_model, things, model):
    if request.param == "default":
        return default_fixtures.FakeDefaultDetector(sighting_model, things)
    return dissertation_fixtures.FakeDissertationDetector(model)


@pytest.mark.parametrize("rule", list(QuestionRule))
def test_watching_changes_no_result_and_gives_the_policy_s_own_reasons(source, rule):
    settings = PursuitSettings(questions=6, rule=rule)
    steps = watch(source, settings)
    alone = list(source.pursue(PHOTO, settings))
    assert np.array_equal(asked_cells(steps), asked_cells(alone))
    assert np.array_equal(steps[-1].detections.scores, alone[-1].detections.scores)
    for step in steps[1:]:
        reasons = step.ranking
        assert reasons.scores == pytest.approx(step.expected_information, abs=1e-4)
        assert reasons.runner_up_scores[1].max() <= reasons.scores[1] + 1e-4
        assert not np.isin(reasons.runners_up, asked_cells(steps[: step.number + 1])).any()
        if reasons.information_breakdown is not None:
            assert reasons.information_breakdown.sum(axis=(1, 2)) == pytest.approx(reasons.scores)
        assert sum(scene.weight for scene in step.belief.scenes) == pytest.approx(1)


def test_the_grounds_of_a_detection_are_those_that_detect_writes(sighting_model, things):
    source = default_fixtures.FakeDefaultDetector(sighting_model, things)
    steps = watch(source, PursuitSettings(questions=8))
    alone = list(source.pursue(PHOTO, PursuitSettings(questions=8)))
    for number, support in enumerate(alone[-1].detections.support):
        grounds = {g.question: g.score for g in collect_evidence(steps, number, PHOTO.frame)}
        expected = {q: s for q, s in enumerate(support.tolist()) if np.isfinite(s)}
        assert grounds == pytest.approx(expected, abs=1e-3)


def test_an_answer_of_catnet_supports_what_it_names_and_opposes_the_rest(model):
    steps = watch(
        dissertation_fixtures.FakeDissertationDetector(model),
        PursuitSettings(PursuitMethod.TILING, 10),
    )
    true, kinds = dissertation_fixtures.true_objects(model.priors)
    bits = annocells.annobits(true, kinds, 4)
    verdicts = []
    for category in range(4):
        found = Detections(PHOTO.frame.to_pixels(true[:1]), np.array([category]), np.ones(1))
        for ground in collect_evidence(
            [*steps[:-1], replace(steps[-1], detections=found)], 0, PHOTO.frame
        ):
            assert ground.is_supporting == bits[ground.cell, category]
            verdicts.append(ground.is_supporting)
    assert set(verdicts) == {True, False}


def test_agreement_is_the_share_that_chains_have_in_common():
    even = np.full(4, 0.25)
    apart = np.eye(4)[..., None]
    assert chain_agreement(even, np.full((4, 3, 2), 0.3)) == pytest.approx(1)
    assert chain_agreement(even, apart) == pytest.approx(0.25)
    assert chain_agreement(np.array([1.0, 0, 0, 0]), apart) == pytest.approx(1)


def test_a_step_is_small_enough_for_500_to_fit_in_100_mb(source):
    sent = ForkingPickler.dumps(watch(source, PursuitSettings(questions=4))[-1])
    tracemalloc.start()
    kept = ForkingPickler.loads(sent)
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept.belief.marginals.nbytes < size < 100e6 / 500


def test_support_is_packed_to_the_patches_that_held_the_object(rng):
    support = np.where(rng.random((50, 1000)) < 0.02, rng.random((50, 1000)), np.nan)
    found = Detections(np.zeros((50, 4)), np.zeros(50, int), rng.random(50), None, support)
    packed = found.pack_support().above_threshold(0.5)
    kept = found.above_threshold(0.5)
    assert (
        found.pack_support().support.nbytes + found.pack_support().support_questions.nbytes
        < support.nbytes / 40
    )
    for number in range(len(kept.scores)):
        assert np.array_equal(packed.evidence(number)[0], kept.evidence(number)[0])
        assert packed.evidence(number)[1] == pytest.approx(kept.evidence(number)[1], abs=1e-3)


def test_the_quick_rims_give_the_exact_boxes():
    many = [
        Solid(Ellipse(0.2, -0.1, 0.12, 0.03, 0.7), 0.01),
        Solid(Ellipse(-0.2, 0.2, 0.04, 0.04), 0.3),
    ]
    rims = solids.project_rims(
        np.array([solid.as_row for solid in many]), dissertation_fixtures.CAMERA.matrix
    )
    assert boxes.bounding_box(rims) == pytest.approx(
        np.array([s.box(dissertation_fixtures.CAMERA) for s in many]), abs=3e-3
    )


def test_the_nearest_annocell_is_the_nearest(rng):
    points = rng.random((200, 2))
    for level in range(4):
        apart = np.linalg.norm(points[:, None] - boxes.centres(annocells.BOXES), axis=-1)
        expected = np.where(level == annocells.LEVELS, apart, 9).argmin(axis=1)
        assert np.array_equal(annocells.nearest_cells(points, level), expected)


def test_differences_tell_removed_added_and_moved_apart():
    def found(*rows):
        table = np.array(rows, float)
        return Detections(table[:, 2:], table[:, 0].astype(int), table[:, 1])

    before = found(
        (0, 0.9, 0, 0, 10, 10), (0, 0.8, 20, 0, 30, 10), (1, 0.7, 40, 0, 50, 10),
        (2, 0.6, 60, 0, 70, 10), (0, 0.5, 0, 20, 30, 50),
    )  # fmt: skip
    after = found(
        (0, 0.9, 0, 0, 10, 11), (0, 0.8, 23, 0, 33, 10), (3, 0.7, 60, 0, 70, 10),
        (0, 0.6, 10, 30, 22, 42), (1, 0.1, 40, 0, 50, 10),
    )  # fmt: skip
    assert [(d.kind, d.before, d.after) for d in diff_detections(before, after, 0.4)] == [
        ("removed", 2, 4),
        ("removed", 3, None),
        ("added", None, 2),
        ("moved", 1, 1),
        ("moved", 4, 3),
    ]
