"""The table, the places, the annobits and the scenes, which must all tell one story."""

import numpy as np
import pytest

from epviewer.geometry import annocells, boxes
from epviewer.geometry.camera import project_points
from epviewer.geometry.solids import project_rims
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.scene.annoints import draw_boxes
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings
from tests.support.default_fixtures import (
    BOTTLE,
    FRAME,
    GLASS,
    PLATE,
    UTENSIL,
    matches,
    place_settings,
    pursue,
)

# From 45 cm above a table, whose near side is below the photo.
CLOSE_POSE = np.array([0.6, 0, 0.45, 0, -0.3, 0, 1.0, 0.5, 0.5])


def faint_pile():
    """What a shaker in the photo's corner gives: nested boxes, as bottles and as glasses."""
    left = 0.01
    bottom = 0.87
    score = 0.3
    return [
        [category, left, bottom - height, left + slimness * height, bottom, score]
        for height in np.geomspace(0.05, 0.17, 4)
        for category, slimness in ((BOTTLE, 0.35), (GLASS, 0.65))
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_a_pile_of_faint_sightings_does_not_outvote_the_table(sighting_model, seed):
    setting = np.array([[GLASS, 0, 0.05]])
    glass, table = place_settings(
        sighting_model.priors, setting, pose=CLOSE_POSE, top=TableShape(0.9, 1.3)
    )
    table[-1] = 0.8
    fake_objects = np.array([*faint_pile(), glass, table])

    last = pursue(sighting_model, fake_objects, PursuitSettings(questions=4, seed=seed))[-1]

    assert boxes.iou(boxes.bounding_box(last.belief.table.outline), table[1:5]) > 0.75
    (row,), _ = matches(glass[None], last.detections)
    assert last.detections.table_positions.spreads[row] < 0.2


@pytest.mark.slow
def test_a_place_is_where_the_homography_takes_its_object_s_foot(sighting_model, fake_objects):
    last = pursue(sighting_model, fake_objects, PursuitSettings())[-1]
    plates = fake_objects[fake_objects[:, 0] == PLATE]
    rows, _ = matches(plates, last.detections)
    places = last.detections.table_positions.positions[rows]
    pixels = project_points(last.belief.table.plane.homography, places)
    assert pixels == pytest.approx(FRAME.to_pixels(boxes.centres(plates[:, 1:5])), abs=10)


@pytest.mark.slow
def test_every_sampled_scene_shows_the_objects_where_the_photo_does(sighting_model, fake_objects):
    last = pursue(sighting_model, fake_objects, PursuitSettings(PursuitMethod.ALL))[-1]
    truth = fake_objects[:-1]
    shares_shown = []
    for scene in last.belief.scenes:
        scene_boxes = boxes.bounding_box(project_rims(scene.solids, scene.camera_matrix))
        overlaps = boxes.iou(truth[:, None, 1:5], scene_boxes) * (truth[:, :1] == scene.categories)
        shares_shown.append(np.mean(overlaps.max(axis=1) > 0.6))
        assert len(scene_boxes) <= len(truth) + 2
    assert np.mean(shares_shown) > 0.8


@pytest.mark.slow
def test_an_annocell_is_sure_to_hold_only_what_is_detected(sighting_model, fake_objects):
    """Faint plates in a heap, as cutlery gives, once added up to a certain one."""
    others = fake_objects[fake_objects[:, 0] != PLATE]
    heap = [[PLATE, 0.3, 0.5, 0.5 + grow, 0.6 + grow / 2, 0.3] for grow in np.arange(6) * 0.03]
    last = pursue(sighting_model, np.vstack([heap, others]), PursuitSettings(PursuitMethod.ALL))[-1]
    detections = last.detections
    chances = last.belief.marginals @ annocells.annoint_bits(4)
    assert chances[0, PLATE] < 0.5

    is_exact = np.zeros(len(detections.scores), bool)
    draws = draw_boxes(FRAME.to_unit(detections.boxes), is_exact, FRAME.photo_box)
    holds_by_draw = np.array([annocells.containment(boxes) for boxes in draws])
    scores = detections.scores[:, None] * (detections.categories[:, None] == np.arange(4))
    best_scores = (holds_by_draw.all(axis=0)[..., None] * scores).max(axis=1)
    assert (chances > best_scores - 0.02).all()
    possible_scores = (holds_by_draw.any(axis=0)[..., None] * scores).max(axis=1)
    assert possible_scores[chances > 0.9].min() > 0.4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_cutlery_does_not_call_up_a_plate_where_there_is_none(sighting_model, seed):
    setting = [[PLATE, 0.3, 0], [GLASS, 0.12, 0.15]]
    setting += [[UTENSIL, 0.3, y] for y in (-0.2, -0.15, 0.15)]
    fake_objects = place_settings(sighting_model.priors, np.array(setting))
    fake_objects[0, -1] = 0.35  # a napkin
    for step in pursue(sighting_model, fake_objects, PursuitSettings(questions=8, seed=seed))[1:]:
        assert step.detections.scores[step.detections.categories == PLATE].max(initial=0) < 0.4


@pytest.mark.slow
def test_a_photo_with_no_table_has_no_plane_and_no_scenes(sighting_model, fake_objects):
    on_a_shelf = fake_objects[np.isin(fake_objects[:, 0], [BOTTLE, GLASS])]
    steps = pursue(sighting_model, on_a_shelf, PursuitSettings(questions=2))
    assert steps[0].belief.scenes
    assert (steps[1].belief.table, steps[1].belief.scenes) == (None, ())
