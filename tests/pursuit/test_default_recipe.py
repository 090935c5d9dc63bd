import numpy as np
import pytest
import scipy.spatial

from epviewer.geometry import annocells, boxes, regions
from epviewer.geometry.camera import project_points
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.objects.posterior import ObjectSamplerSettings
from epviewer.priors.camera import camera_from_parameters
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings, QuestionRule
from epviewer.records.steps import asked_cells
from epviewer.records.table import KnownTable
from epviewer.store.run_encoding import decode_steps, encode_steps
from tests.support.default_fixtures import (
    BOTTLE,
    FRAME,
    GLASS,
    PLATE,
    POSE,
    SETTING,
    TOP,
    matches,
    place_settings,
    pursue,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def fake_objects(sighting_model):
    return place_settings(sighting_model.priors)


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_tight_boxes_and_the_distances_between_them(sighting_model, fake_objects, seed):
    last = pursue(sighting_model, fake_objects, PursuitSettings(seed=seed))[-1]
    detections = last.detections.above_threshold(0.4)
    rows, overlaps = matches(fake_objects[:-1], detections)
    assert len(detections.scores) == len(SETTING)
    assert overlaps.min() > 0.8
    positions = detections.table_positions.positions[rows]
    ratios = scipy.spatial.distance.pdist(positions) / scipy.spatial.distance.pdist(SETTING[:, 1:])
    assert np.median(np.abs(ratios - 1)) < 0.15
    # The camera stands on the table's x axis, so its right is y, and away from it is -x.
    errors = (
        positions - positions.mean(axis=0) - (SETTING - SETTING.mean(axis=0))[:, [2, 1]] * [1, -1]
    )
    assert (
        np.linalg.norm(errors, axis=1) < 2 * detections.table_positions.spreads[rows] + 0.02
    ).all()
    assert detections.table_positions.spreads.max() < 0.2
    assert boxes.iou(boxes.bounding_box(last.belief.table.outline), fake_objects[-1, 1:5]) > 0.75


@pytest.mark.parametrize(("metric", "metres"), [(True, 0.025), (False, 0.07)])
def test_a_stored_table_gives_positions_in_its_own_frame(
    sighting_model, fake_objects, metric, metres
):
    scale = 1 if metric else 1.6
    camera = camera_from_parameters(POSE * [scale, 1, scale, *[1] * 6], np.array([0, 0, 640, 480]))
    known = KnownTable(TableShape(scale * TOP.length, scale * TOP.width), camera, metric)
    last = pursue(sighting_model, fake_objects[:-1], PursuitSettings(), known=known)[-1]
    rows, _ = matches(fake_objects[:-1], last.detections)
    assert last.detections.table_positions.positions[rows] == pytest.approx(
        SETTING[:, 1:], abs=metres
    )
    assert last.note is None
    assert last.belief.is_table_stored


def test_a_clear_object_off_the_table_is_reported_and_marked(sighting_model, fake_objects):
    on_a_shelf = np.array([[BOTTLE, 0.05, 0.14, 0.08, 0.24, 0.99]])
    steps = pursue(sighting_model, np.vstack([on_a_shelf, fake_objects]), PursuitSettings())
    detections = steps[-1].detections
    (row,), (overlap,) = matches(on_a_shelf, detections)
    assert min(overlap, detections.scores[row]) > 0.7
    assert detections.table_positions.on_table_probability[row] < 0.2
    assert np.isnan(detections.table_positions.positions[row]).all()


def test_with_no_table_it_says_so_and_reports_what_it_sees(sighting_model, fake_objects):
    on_a_shelf = fake_objects[np.isin(fake_objects[:, 0], [BOTTLE, GLASS])]
    last = pursue(sighting_model, on_a_shelf, PursuitSettings())[-1]
    assert "no table" in last.note
    assert last.detections.table_positions is None
    assert matches(on_a_shelf, last.detections.above_threshold(0.4))[1].min() > 0.8


def test_a_sighting_that_other_answers_contradict_is_given_up(sighting_model, fake_objects):
    ghost = np.array([[GLASS, 0.6, 0.36, 0.66, 0.45, 0.9]])
    steps = pursue(
        sighting_model,
        np.vstack([ghost, fake_objects]),
        PursuitSettings(PursuitMethod.ALL),
        only_in={0: 0},
    )

    def ghost_score(step):
        (row,), (overlap,) = matches(ghost, step.detections)
        return step.detections.scores[row] if overlap > 0.5 else 0

    assert ghost_score(steps[1]) > 0.3
    assert ghost_score(steps[-1]) < 0.15


def test_a_look_alike_stays_doubtful_however_often_it_is_seen(sighting_model, fake_objects):
    fake_objects[4, -1] = 0.6
    detections = pursue(sighting_model, fake_objects, PursuitSettings(PursuitMethod.EP, 30))[
        -1
    ].detections
    vase, glass = matches(fake_objects[4:6], detections)[0]
    assert np.count_nonzero(detections.support[vase] > 0) >= 5
    assert 0.05 < detections.scores[vase] < 0.6 < detections.scores[glass]


def test_support_names_the_answers_that_sighted_an_object(sighting_model, fake_objects):
    steps = pursue(sighting_model, fake_objects, PursuitSettings(PursuitMethod.ALL))
    detections = steps[-1].detections
    patch_boxes = regions.visible_boxes(FRAME)[asked_cells(steps)]
    covered = boxes.covered_share(fake_objects[:-1, None, 1:5], patch_boxes[None])
    support = detections.support[matches(fake_objects[:-1], detections)[0]]
    assert (support[covered == 1] > 0).all()
    assert np.isnan(support[covered == 0]).all()
    assert (detections.support > 0).any(axis=1).all()


def test_it_starts_with_the_whole_photo_and_stops_sooner_on_a_bare_table(
    sighting_model, fake_objects
):
    full = pursue(sighting_model, fake_objects, PursuitSettings())
    bare = pursue(sighting_model, fake_objects[-1:], PursuitSettings())
    assert 0 in full[1].answers.cells
    assert full[-1].has_converged
    assert bare[-1].has_converged
    assert bare[-1].question_count < full[-1].question_count
    assert full[-1].expected_information.sum() < full[1].expected_information.sum() / 2
    assert full[-1].belief.entropies.mean() < full[0].belief.entropies.mean()


@pytest.mark.parametrize("rule", QuestionRule)
@pytest.mark.parametrize(
    "method", [PursuitMethod.EP, PursuitMethod.RANDOM, PursuitMethod.TILING, PursuitMethod.CNN]
)
def test_a_budget_is_spent_in_full_on_different_cells(sighting_model, fake_objects, method, rule):
    steps = pursue(sighting_model, fake_objects[-1:], PursuitSettings(method, 7, rule=rule))
    assert [len(step.answers.cells) for step in steps] == [0, 2, 2, 2, 1]
    assert len(set(asked_cells(steps))) == 7


def test_far_glasses_of_a_large_photo_draw_the_questions_and_are_found(sighting_model):
    frame = Frame(6000, 4000)
    pose = np.array([3.2, 0, 0.9, 0, 0.1, 0, 0.75, 0.5, 0.5])
    seats = [(x, y) for x in np.linspace(-2.8, 2, 8) for y in (-0.35, 0.35)]
    plates = [[PLATE, x, 1.3 * y] for x, y in seats[6:]]
    glasses = [[GLASS, x - 0.2, y / 2] for x, y in seats]
    setting = plates + glasses
    fake_objects = place_settings(
        sighting_model.priors, np.array(setting), frame, pose, TableShape(6.4, 1.3)
    )
    one_question = PursuitSettings(PursuitMethod.TILING, 1)
    from_whole_photo = pursue(sighting_model, fake_objects, one_question, frame)[-1].detections
    from_pursuit = pursue(sighting_model, fake_objects, PursuitSettings(), frame)[-1].detections
    assert np.count_nonzero(matches(fake_objects[:-1], from_whole_photo, frame)[1] < 0.5) >= 4
    assert matches(fake_objects[:-1], from_pursuit, frame)[1].min() > 0.5


def test_steps_that_visit_only_a_fraction_of_the_sightings_find_the_same(
    sighting_model, fake_objects
):
    steps = pursue(
        sighting_model,
        fake_objects,
        PursuitSettings(questions=24),
        sampler_settings=ObjectSamplerSettings(thin_after_answers=4),
    )
    detections = steps[-1].detections.above_threshold(0.4)
    assert len(detections.scores) == len(fake_objects) - 1
    assert matches(fake_objects[:-1], detections)[1].min() > 0.8


def test_one_seed_gives_one_run_whatever_the_thread_count(sighting_model, fake_objects):
    def outcome(seed, threads):
        steps = pursue(
            sighting_model,
            fake_objects,
            PursuitSettings(PursuitMethod.EP, 6, seed),
            sampler_settings=ObjectSamplerSettings(threads=threads),
        )
        return asked_cells(steps).tolist(), steps[-1].detections.scores.tolist()

    assert outcome(1, 1) == outcome(1, 3)
    assert outcome(1, 1) != outcome(2, 1)


def test_a_run_comes_back_whole_from_a_project(sighting_model, fake_objects):
    steps = pursue(sighting_model, fake_objects, PursuitSettings())
    before = steps[-1]
    after = decode_steps(encode_steps(steps))[-1]
    assert after.is_last
    assert np.array_equal(after.answers.sightings.boxes, before.answers.sightings.boxes)
    assert np.array_equal(after.detections.support, before.detections.support, equal_nan=True)
    assert np.array_equal(
        after.detections.table_positions.on_table_probability,
        before.detections.table_positions.on_table_probability,
    )


@pytest.mark.parametrize(
    "size", [(640, 480), (427, 640), (6000, 4000), (4000, 300), (1, 1), (3, 900)]
)
def test_each_level_s_tiles_cover_a_photo_of_any_shape(sighting_model, size):
    frame = Frame(*size)
    tiles = regions.coarse_to_fine_order(frame)
    patch_boxes = regions.visible_boxes(frame)
    points = frame.to_unit(np.random.default_rng(0).random((300, 2)) * size)
    for level in range(3):
        level_boxes = patch_boxes[tiles[annocells.LEVELS[tiles] == level]]
        assert boxes.contains(level_boxes[:, None], np.tile(points, 2)[None]).any(axis=0).all()
    assert regions.useful_cells(frame)[tiles].all()
    assert pursue(sighting_model, np.zeros((0, 6)), PursuitSettings(), frame)[-1].note


def test_a_stored_table_s_outline_keeps_its_blunt_corners(sighting_model):
    from_the_side = np.array([1.4, 0.5, 0.15, 0, 0, 0, 0.7, 0.5, 0.5])
    camera = camera_from_parameters(from_the_side, np.array([0, 0, FRAME.width, FRAME.height]))
    known = KnownTable(TOP, camera, True)
    fake_objects = place_settings(sighting_model.priors)
    (step,) = pursue(
        sighting_model, fake_objects, PursuitSettings(PursuitMethod.PRIOR), known=known
    )
    outline = FRAME.to_pixels(step.belief.table.outline)
    corners = project_points(camera.homography(), TOP.outline)
    assert np.linalg.norm(corners[:, None] - outline, axis=-1).min(axis=1).max() < 1
