"""The table and the positions on it, when faint sightings pile up or the samples disagree."""

from types import SimpleNamespace

import numpy as np
import pytest

from epviewer.geometry import boxes, polygons
from epviewer.geometry.camera import back_project
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.camera import camera_from_parameters
from epviewer.pursuit.default.readout import align_table_frames
from epviewer.pursuit.settings import PursuitSettings
from tests.support.default_fixtures import (
    BOTTLE,
    FRAME,
    GLASS,
    POSE,
    TOP,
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


def sample_under(pose):
    homography = camera_from_parameters(pose, FRAME.photo_box).homography()
    outline = polygons.visible_part(TOP.outline, homography, FRAME.photo_box)
    return SimpleNamespace(
        pose=pose, inverse_homography=np.linalg.inv(homography), table_outline=outline
    )


def origin_in(sample, shared_outline):
    """In the sample's own frame. The cameras here stand on its x axis, so their right is y."""
    centre = np.zeros((1, 1, 2))
    right, away = align_table_frames(centre, [sample], shared_outline, FRAME.photo_box)[0, 0]
    return np.array([away, -right])


def test_the_origin_is_under_the_middle_of_the_outline():
    sample = sample_under(POSE)
    middle = boxes.centres(boxes.bounding_box(sample.table_outline))
    expected = back_project(
        camera_from_parameters(POSE, FRAME.photo_box).homography(), middle[None]
    )[0]
    assert origin_in(sample, sample.table_outline) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("pitch", [-0.1, -0.15, -0.2, -0.3])
def test_the_origin_stays_on_a_table_that_lies_below_the_others(pitch):
    """This camera sees the middle of the others' table near its horizon, or above it."""
    grazing = sample_under(np.array([1.1, 0, 0.15, 0, pitch, 0, 1.0, 0.5, 0.5]))
    middle_of_far_edge = [-TOP.length / 2, 0]
    origin = origin_in(grazing, FRAME.photo_box.reshape(2, 2))
    assert origin == pytest.approx(middle_of_far_edge, abs=1e-9)
