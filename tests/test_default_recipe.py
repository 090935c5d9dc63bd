import numpy as np
import pytest
import scipy.spatial
from sighting_scenery import BOTTLE, FRAME, GLASS, POSE, SETTING, TOP, laid, matches, pursue

from epviewer.geometry import annocells, boxes, regions
from epviewer.geometry.camera import transform
from epviewer.geometry.frame import Frame
from epviewer.geometry.tops import Top
from epviewer.inference.things.posterior import Effort
from epviewer.priors.camera import camera_from
from epviewer.pursuit.settings import Method, Rule, Settings
from epviewer.scene.table import KnownTable
from epviewer.store.runs import decode_steps, encode_steps


@pytest.fixture
def things(sighting_model):
    return laid(sighting_model.priors)


def asked(steps):
    return np.concatenate([step.answers.cells for step in steps])


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_tight_boxes_and_the_distances_between_them(sighting_model, things, seed):
    last = pursue(sighting_model, things, Settings(seed=seed))[-1]
    found = last.detections.above(0.4)
    rows, fits = matches(things[:-1], found)
    assert len(found.scores) == len(SETTING)
    assert fits.min() > 0.8
    places = found.places.positions[rows]
    ratios = scipy.spatial.distance.pdist(places) / scipy.spatial.distance.pdist(SETTING[:, 1:])
    assert np.median(np.abs(ratios - 1)) < 0.15
    # The camera stands on the table's x axis, so its right is y, and away from it is -x.
    errors = places - places.mean(axis=0) - (SETTING - SETTING.mean(axis=0))[:, [2, 1]] * [1, -1]
    assert (np.linalg.norm(errors, axis=1) < 2 * found.places.spreads[rows] + 0.02).all()
    assert found.places.spreads.max() < 0.2
    assert boxes.iou(boxes.around(last.belief.table.outline), things[-1, 1:5]) > 0.75


@pytest.mark.parametrize(("metric", "metres"), [(True, 0.025), (False, 0.07)])
def test_a_stored_table_gives_places_in_its_own_frame(sighting_model, things, metric, metres):
    scale = 1 if metric else 1.6
    camera = camera_from(POSE * [scale, 1, scale, *[1] * 6], np.array([0, 0, 640, 480]))
    known = KnownTable(Top(scale * TOP.length, scale * TOP.width), camera, metric)
    last = pursue(sighting_model, things[:-1], Settings(), known=known)[-1]
    rows, _ = matches(things[:-1], last.detections)
    assert last.detections.places.positions[rows] == pytest.approx(SETTING[:, 1:], abs=metres)
    assert (last.note, last.belief.table_stored) == (None, True)


def test_a_clear_object_off_the_table_is_reported_and_marked(sighting_model, things):
    on_a_shelf = np.array([[BOTTLE, 0.05, 0.14, 0.08, 0.24, 0.99]])
    found = pursue(sighting_model, np.vstack([on_a_shelf, things]), Settings())[-1].detections
    (row,), (fit,) = matches(on_a_shelf, found)
    assert min(fit, found.scores[row]) > 0.7
    assert found.places.on_table[row] < 0.2
    assert np.isnan(found.places.positions[row]).all()


def test_with_no_table_it_says_so_and_reports_what_it_sees(sighting_model, things):
    last = pursue(sighting_model, things[:-1], Settings())[-1]
    assert "no table" in last.note
    assert last.detections.places is None
    assert matches(things[:-1], last.detections.above(0.4))[1].min() > 0.8


def test_a_sighting_that_other_looks_contradict_is_given_up(sighting_model, things):
    ghost = np.array([[GLASS, 0.6, 0.36, 0.66, 0.45, 0.9]])
    steps = pursue(sighting_model, np.vstack([ghost, things]), Settings(Method.ALL), only_in={0: 0})

    def belief(step):
        (row,), (fit,) = matches(ghost, step.detections)
        return step.detections.scores[row] * (fit > 0.5)

    assert belief(steps[1]) > 0.3
    assert belief(steps[-1]) < 0.15


def test_a_look_alike_stays_doubtful_however_often_it_is_seen(sighting_model, things):
    things[4, -1] = 0.6
    found = pursue(sighting_model, things, Settings(Method.EP, 30))[-1].detections
    vase, glass = matches(things[4:6], found)[0]
    assert np.count_nonzero(found.support[vase] > 0) >= 5
    assert 0.05 < found.scores[vase] < 0.6 < found.scores[glass]


def test_support_names_the_answers_that_sighted_an_object(sighting_model, things):
    steps = pursue(sighting_model, things, Settings(Method.ALL))
    found, shown = steps[-1].detections, regions.regions(FRAME)[asked(steps)]
    shares = boxes.covered_share(things[:-1, None, 1:5], shown[None])
    support = found.support[matches(things[:-1], found)[0]]
    assert (support[shares == 1] > 0).all()
    assert np.isnan(support[shares == 0]).all()
    assert (found.support > 0).any(axis=1).all()


def test_it_starts_with_the_whole_photo_and_stops_sooner_on_a_bare_table(sighting_model, things):
    full, bare = (pursue(sighting_model, some, Settings()) for some in (things, things[-1:]))
    assert 0 in full[1].answers.cells
    assert (full[-1].settled, bare[-1].settled) == (True, True)
    assert bare[-1].questions < full[-1].questions
    assert full[-1].gains.sum() < full[1].gains.sum() / 2
    assert full[-1].belief.entropies.mean() < full[0].belief.entropies.mean()


@pytest.mark.parametrize("rule", Rule)
@pytest.mark.parametrize("method", [Method.EP, Method.RANDOM, Method.TILING, Method.CNN])
def test_a_budget_is_spent_in_full_on_different_cells(sighting_model, things, method, rule):
    steps = pursue(sighting_model, things[-1:], Settings(method, 7, rule=rule))
    assert [len(step.answers.cells) for step in steps] == [0, 2, 2, 2, 1]
    assert len(set(asked(steps))) == 7


def test_far_glasses_of_a_large_photo_draw_the_questions_and_are_found(sighting_model):
    frame, pose = Frame(6000, 4000), np.array([3.2, 0, 0.9, 0, 0.1, 0, 0.75, 0.5, 0.5])
    rows = [(x, y) for x in np.linspace(-2.8, 2, 8) for y in (-0.35, 0.35)]
    setting = [[0, x, 1.3 * y] for x, y in rows[6:]] + [[GLASS, x - 0.2, y / 2] for x, y in rows]
    things = laid(sighting_model.priors, np.array(setting), frame, pose, Top(6.4, 1.3))
    whole, ep = (
        pursue(sighting_model, things, settings, frame)[-1].detections
        for settings in (Settings(Method.TILING, 1), Settings())
    )
    assert np.count_nonzero(matches(things[:-1], whole, frame)[1] < 0.5) >= 4
    assert matches(things[:-1], ep, frame)[1].min() > 0.5


def test_steps_that_visit_only_a_share_of_the_sightings_find_the_same(sighting_model, things):
    run = pursue(sighting_model, things, Settings(questions=24), effort=Effort(in_full=4))
    found = run[-1].detections.above(0.4)
    assert (len(found.scores), matches(things[:-1], found)[1].min() > 0.8) == (
        len(things) - 1,
        True,
    )


def test_one_seed_gives_one_run_whatever_the_thread_count(sighting_model, things):
    def outcome(seed, threads):
        steps = pursue(
            sighting_model, things, Settings(Method.EP, 6, seed), effort=Effort(threads=threads)
        )
        return asked(steps).tolist(), steps[-1].detections.scores.tolist()

    assert outcome(1, 1) == outcome(1, 3)
    assert outcome(1, 1) != outcome(2, 1)


def test_a_run_comes_back_whole_from_a_project(sighting_model, things):
    steps = pursue(sighting_model, things, Settings())
    before, after = steps[-1], decode_steps(encode_steps(steps))[-1]
    assert after.is_last
    assert np.array_equal(after.answers.sightings.boxes, before.answers.sightings.boxes)
    assert np.array_equal(after.detections.support, before.detections.support, equal_nan=True)
    assert np.array_equal(after.detections.places.on_table, before.detections.places.on_table)


@pytest.mark.parametrize(
    "size", [(640, 480), (427, 640), (6000, 4000), (4000, 300), (1, 1), (3, 900)]
)
def test_each_level_s_tiles_cover_a_photo_of_any_shape(sighting_model, size):
    frame = Frame(*size)
    tiles, shown = regions.coarse_to_fine(frame), regions.regions(frame)
    points = frame.to_unit(np.random.default_rng(0).random((300, 2)) * size)
    for level in range(3):
        own = shown[tiles[annocells.LEVELS[tiles] == level]]
        assert boxes.contains(own[:, None], np.tile(points, 2)[None]).any(axis=0).all()
    assert regions.worth_asking(frame)[tiles].all()
    assert pursue(sighting_model, np.zeros((0, 6)), Settings(), frame)[-1].note


def test_a_stored_table_s_outline_keeps_its_blunt_corners(sighting_model):
    from_the_side = np.array([1.4, 0.5, 0.15, 0, 0, 0, 0.7, 0.5, 0.5])
    camera = camera_from(from_the_side, np.array([0, 0, FRAME.width, FRAME.height]))
    known, things = KnownTable(TOP, camera, True), laid(sighting_model.priors)
    (step,) = pursue(sighting_model, things, Settings(Method.PRIOR), known=known)
    outline = FRAME.to_pixels(step.belief.table.outline)
    corners = transform(camera.homography(), TOP.outline)
    assert np.linalg.norm(corners[:, None] - outline, axis=-1).min(axis=1).max() < 1
