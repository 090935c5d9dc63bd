"""The top's outline, from masks and from boxes alone."""

import numpy as np
import pytest
import shapely

from epviewer.geometry import boxes, polygons
from epviewer.geometry.frame import Frame
from epviewer.inference.table_top.finder import TopClues, TopFinder
from epviewer.inference.table_top.layout import measure_layout
from epviewer.inference.table_top.records import TableObjects, TableSightings
from epviewer.inference.table_top.surfaces import gather_surfaces, measure_appearance
from epviewer.inference.table_top.tracing import trace_outline
from epviewer.inference.table_top.window import Window
from epviewer.records.masks import MaskReading
from tests.inference.table_top.scenes import (
    CIRCLE,
    FLOOR,
    FRAME,
    NO_OBJECTS,
    NO_OPINION,
    NO_SIGHTINGS,
    PHOTO_BOX,
    ROUND,
    DrawnMasks,
    Scene,
    camera_at,
    flat_objects,
    overlap,
)


@pytest.mark.parametrize("bearing", [-1.57, -1.1, -0.2])
@pytest.mark.parametrize("has_objects", [True, False])
def test_a_whole_rectangle_has_four_real_edges(bearing, has_objects):
    scene = (
        Scene(camera_at(bearing=bearing))
        if has_objects
        else Scene(camera_at(bearing=bearing), places=())
    )
    outline = scene.find()
    assert overlap(outline.vertices, scene.top) > 0.95
    assert outline.is_real_edge.tolist() == [True] * 4
    assert not outline.is_round


def test_a_round_top_is_round():
    scene = Scene(camera_at(), ROUND, CIRCLE)
    outline = scene.find()
    assert outline.is_round
    assert outline.is_sure
    assert overlap(outline.vertices, scene.top) > 0.95


@pytest.mark.parametrize("has_objects", [True, False])
def test_a_drape_is_not_top_though_the_masks_join_them(has_objects):
    camera = camera_at(bearing=-1.5)
    scene = Scene(camera, drape=0.25) if has_objects else Scene(camera, places=(), drape=0.25)
    assert overlap(scene.find().vertices, scene.top) > 0.9


def test_the_probe_parts_a_top_from_a_drape_of_the_same_shade():
    scene = Scene(camera_at(bearing=-1.5), places=(), drape=0.25)
    scene.pixels[scene.masks.segments != FLOOR] = 180
    assert overlap(scene.find().vertices, scene.top) < 0.8
    outline = scene.finder(scene.top_odds).find(scene.sightings, scene.objects)
    assert overlap(outline.vertices, scene.top) > 0.9


def test_a_box_with_no_top_in_it_gives_way_to_what_looks_like_one():
    scene = Scene(camera_at(), places=())
    sideboard = TableSightings(np.array([[10.0, 10, 90, 50]]), np.array([0.25]))
    outline = scene.finder(scene.top_odds).find(sideboard, NO_OBJECTS)
    assert overlap(outline.vertices, scene.top) > 0.95


def test_bottles_suggest_a_table_only_on_a_surface_that_fills_the_view():
    feet = np.array([[80.0 * index, 200, 80 * index + 30, 300] for index in range(1, 6)])
    bottles = TableObjects(feet, np.full(5, 0.95), np.ones(5, bool), np.zeros(5, bool))
    near = Scene(camera_at(distance=0.6, height=0.6), places=())
    far = Scene(camera_at(), places=())
    assert near.finder(near.top_odds).find(NO_SIGHTINGS, bottles) is not None
    assert far.finder(far.top_odds).find(NO_SIGHTINGS, bottles) is None


def test_corners_are_found_more_finely_than_the_grid():
    scene = Scene(camera_at(bearing=-1.1))
    outline = scene.finder(scene.top_odds).find(scene.sightings, scene.objects)
    assert shapely.Polygon(outline.vertices).hausdorff_distance(shapely.Polygon(scene.top)) < 2


def test_a_short_arc_of_a_round_top_is_round():
    scene = Scene(camera_at(distance=0.55, height=0.4), ROUND, CIRCLE)
    outline = scene.finder(scene.top_odds).find(scene.sightings, scene.objects)
    assert outline.is_round
    assert overlap(outline.vertices, scene.top) > 0.97


def test_a_runner_does_not_split_the_top():
    scene = Scene(camera_at(), has_runner=True)
    assert overlap(scene.find().vertices, scene.top) > 0.95


def test_the_photos_border_is_no_real_edge():
    scene = Scene(camera_at(distance=0.8, height=0.6))
    outline = scene.find()
    assert overlap(outline.vertices, scene.top) > 0.95
    middles = outline.edges.mean(axis=1)
    is_at_border = np.isclose(np.tile(middles, 2), PHOTO_BOX).any(axis=1)
    assert is_at_border.any()
    assert (outline.is_real_edge == ~is_at_border).all()


def test_a_photo_that_is_all_tabletop_needs_no_sighting_of_a_table():
    places = [(x, y) for x in (-0.27, 0, 0.27) for y in (-0.13, 0.13)]
    scene = Scene(camera_at(distance=0.05, height=0.8, bearing=-1.57), places=places)
    outline = scene.finder().find(NO_SIGHTINGS, scene.objects)
    assert polygons.signed_area(outline.vertices) == pytest.approx(FRAME.width * FRAME.height)
    assert not outline.is_real_edge.any()


def test_a_close_view_leaves_out_floor_that_only_the_masks_tell_from_the_top():
    scene = Scene(camera_at(distance=0.1, height=1.15, bearing=-1.0), places=())
    assert overlap(scene.top, boxes.corners(PHOTO_BOX)) < 0.92
    blank = np.full_like(scene.pixels, 128)
    whole_photo = TableSightings(PHOTO_BOX[None], np.array([0.7]))
    plate = flat_objects([[200.0, 140, 280, 220]])
    outline = TopFinder(FRAME, TopClues(blank, scene.masks, NO_OPINION)).find(whole_photo, plate)
    assert overlap(outline.vertices, scene.top) > 0.97


@pytest.mark.parametrize(("chance", "is_sure"), [(0.45, False), (0.97, True)])
def test_an_outline_that_reaches_the_border_over_doubtful_cells_is_unsure(chance, is_sure):
    window = Window.around(PHOTO_BOX, FRAME)
    chances = np.full(window.shape, 0.97, np.float32)
    chances[: window.rows // 4] = chance
    outline = trace_outline(
        chances,
        measure_layout(flat_objects([[200.0, 200, 280, 280]]), window),
        gather_surfaces([], window),
        measure_appearance(np.zeros((FRAME.height, FRAME.width, 3), np.uint8), NO_OPINION, window),
        window,
        FRAME,
    )
    assert overlap(outline.vertices, boxes.corners(PHOTO_BOX)) > 0.99
    assert outline.is_sure == is_sure


@pytest.mark.parametrize(("plate_height", "is_sure"), [(30, True), (80, False)])
def test_an_edge_that_nothing_shows_is_doubted_more_from_above(plate_height, is_sure):
    window = Window.around(PHOTO_BOX, FRAME)
    chances = np.full(window.shape, 0.85, np.float32)
    chances[: window.rows // 3] = 0.01
    outline = trace_outline(
        chances,
        measure_layout(flat_objects([[200.0, 200, 280, 200 + plate_height]]), window),
        gather_surfaces([], window),
        measure_appearance(np.zeros((FRAME.height, FRAME.width, 3), np.uint8), NO_OPINION, window),
        window,
        FRAME,
    )
    assert outline.vertices[:, 1].min() == pytest.approx(FRAME.height / 3, abs=10)
    assert outline.is_sure == is_sure


def test_a_doubtful_object_far_in_front_of_a_laid_table_is_not_on_it():
    scene = Scene(camera_at(bearing=-1.5), drape=0.4)
    x = scene.top[:, 0].mean()
    y = scene.sightings.boxes[0, 3] - 20
    objects = flat_objects(np.vstack([scene.objects.boxes, [x - 15, y - 5, x + 15, y + 5]]))
    objects.probabilities[-1] = 0.5
    assert overlap(scene.finder().find(scene.sightings, objects).vertices, scene.top) > 0.9


def test_a_top_that_nothing_shows_is_unsure():
    scene = Scene(camera_at())
    blank = np.full_like(scene.pixels, 128)
    masks = DrawnMasks(np.full(blank.shape[:2], FLOOR))
    outline = TopFinder(FRAME, TopClues(blank, masks, NO_OPINION)).find(
        scene.sightings, scene.objects
    )
    assert not outline.is_sure
    assert not outline.is_real_edge.any()


def test_with_no_table_the_segmenter_is_not_asked():
    scene = Scene(camera_at())
    shelf = np.array([[40.0 * index, 100, 40 * index + 30, 200] for index in range(8)])
    bottles = TableObjects(shelf, np.full(8, 0.95), np.ones(8, bool), np.zeros(8, bool))
    knives = TableObjects(shelf, np.full(8, 0.95), np.zeros(8, bool), np.zeros(8, bool))
    faint = TableSightings(scene.sightings.boxes, np.array([0.05]))
    assert scene.finder().find(NO_SIGHTINGS, bottles) is None
    assert scene.finder().find(faint, NO_OBJECTS) is None
    assert scene.finder().find(faint, knives) is None
    assert not scene.masks.prompts


def test_later_calls_ask_nothing_more_and_are_repeatable():
    scene = Scene(camera_at())
    finder = scene.finder()
    finder.find(scene.sightings, NO_OBJECTS)
    prompt_count = len(scene.masks.prompts)
    moved = TableSightings(scene.sightings.boxes + 5, scene.sightings.scores)
    first = finder.find(moved, scene.objects)
    second = finder.find(moved, scene.objects)
    assert 0 < len(scene.masks.prompts) == prompt_count <= 10
    assert np.array_equal(first.vertices, second.vertices)


def test_the_main_table_is_the_large_laid_one_and_is_prompted_when_it_appears():
    scene = Scene(camera_at())
    background = np.array([[10.0, 10, 80, 50]])
    finder = scene.finder()
    finder.find(TableSightings(background, np.array([0.95])), NO_OBJECTS)
    both = TableSightings(np.vstack([background, scene.sightings.boxes]), np.array([0.95, 0.4]))
    assert overlap(finder.find(both, scene.objects).vertices, scene.top) > 0.95


def test_a_table_goes_on_beyond_the_patch_in_which_it_was_seen():
    scene = Scene(camera_at())
    patch = np.array([[0.0, 90, 240, 330]])
    part = np.minimum(scene.sightings.boxes, [480, 360, 240, 330])
    sightings = TableSightings(part, np.array([0.7]), patches=patch)
    assert overlap(scene.finder().find(sightings, scene.objects).vertices, scene.top) > 0.9


def test_boxes_alone_give_a_rough_top_that_holds_the_objects_and_not_the_legs():
    scene = Scene(camera_at())
    outline = TopFinder(FRAME).find(scene.sightings, scene.objects)
    assert shapely.contains_xy(shapely.Polygon(outline.vertices), scene.objects.bases).all()
    assert overlap(outline.vertices, scene.top) > 0.65
    assert not outline.is_sure
    assert not outline.is_real_edge.any()


@pytest.mark.parametrize("seed", range(16))
def test_any_input_gives_a_convex_outline_within_the_photo(seed):
    rng = np.random.default_rng(seed)
    frame = Frame(*[(480, 360), (3, 2), (480, 12), (20, 360)][seed % 4])
    size = np.array([frame.width, frame.height] * 2)

    def random_boxes(count):
        corners = np.sort(rng.uniform(-0.1, 1.1, (count, 2, 2)), axis=1).reshape(-1, 4)
        return corners * size

    object_boxes = random_boxes(rng.integers(12))
    object_boxes[::3, 2:] = object_boxes[::3, :2]  # with no area
    sightings = TableSightings(
        np.vstack([random_boxes(2), size * [0, 0, 1, 1]]), rng.uniform(0.2, 1, 3)
    )
    masks = DrawnMasks(rng.integers(2, size=(6, 8)).repeat(60, axis=0).repeat(60, axis=1))
    pixels = rng.integers(256, size=(frame.height, frame.width, 3), dtype=np.uint8)

    top_odds = MaskReading(rng.normal(0, 4, (8, 8)), size * [0.0, 0, 1, 1], score=1.0)

    for finder in (TopFinder(frame, TopClues(pixels, masks, top_odds)), TopFinder(frame)):
        outline = finder.find(sightings, flat_objects(object_boxes))
        area = polygons.signed_area(outline.vertices)
        assert area > 0
        assert area == pytest.approx(shapely.MultiPoint(outline.vertices).convex_hull.area)
        assert ((outline.vertices >= 0) & (outline.vertices <= size[:2])).all()
        assert len(outline.is_real_edge) == len(outline.vertices)
