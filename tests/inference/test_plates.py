"""A plate's rim, where the segmenter's masks mislead and the photo's own edges decide."""

import cv2
import numpy as np
import pytest
import shapely

from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.inference.outlines.edge_patch import EdgePatch
from epviewer.inference.outlines.mats import plate_on_mat
from epviewer.inference.outlines.outliner import Outliner
from epviewer.inference.outlines.plates import plate_mask
from epviewer.records.masks import PromptReadings
from tests.inference.test_outlines import DrawnMasks, detect, disc, reading_of

MAT = Ellipse(200, 150, 130, 90)
PLATE = Ellipse(204, 142, 98, 68)
WOOD = (120, 85, 60)
STRAW = (190, 155, 100)
BLUE = (60, 80, 170)
WHITE = (240, 240, 240)


def photo_of(*layers):
    """Each layer is a shape, its colour and whether it is woven."""
    rng = np.random.default_rng(0)
    weave = cv2.resize(rng.uniform(0.6, 1.3, (75, 100)), (400, 300))[..., None]
    pixels = np.full((300, 400, 3), WOOD, float)
    x, y = np.mgrid[:300, :400][::-1] + 0.5
    for shape, colour, is_woven in layers:
        inside = shapely.contains_xy(shape, x, y)
        pixels[inside] = weave[inside] * colour if is_woven else colour
    return cv2.GaussianBlur(pixels, (0, 0), 0.7).clip(0, 255).astype(np.uint8)


def fringed(ellipse):
    points = ellipse.rim_points(120)
    tassels = shapely.MultiPoint(points[::3]).buffer(5)
    return disc(ellipse).buffer(-3) | tassels


def outline_mat(pixels, seen):
    """What is found when the detector's box goes round the mat."""
    (found,) = Outliner(DrawnMasks(seen), pixels).outline([detect("plate", disc(MAT))]).objects
    return found


@pytest.mark.parametrize("seen", [disc(MAT), disc(MAT) - disc(PLATE)], ids=["both", "mat alone"])
@pytest.mark.parametrize(
    ("mat", "colour"), [(disc(MAT), STRAW), (fringed(MAT), BLUE)], ids=["hemmed", "fringed"]
)
def test_a_plate_is_told_from_its_woven_mat(mat, colour, seen):
    found = outline_mat(photo_of((mat, colour, True), (disc(PLATE), WHITE, False)), seen)
    assert found.outline.ellipse.box == pytest.approx(PLATE.box, abs=2)
    assert found.box == pytest.approx(PLATE.box, abs=2)


@pytest.mark.parametrize(
    "layers",
    [
        [(disc(MAT), BLUE, True), (disc(PLATE), WHITE, False)],
        [(disc(MAT), STRAW, False), (disc(PLATE), WHITE, False)],
        [(disc(MAT), WHITE, False), (disc(PLATE), STRAW, True)],
        [(disc(MAT), STRAW, True)],
    ],
    ids=["a patterned border", "a gilt border", "round food", "food up to the rim"],
)
def test_a_circle_within_a_plate_is_not_its_rim(layers):
    found = outline_mat(photo_of(*layers), disc(MAT))
    assert found.outline.ellipse.box == pytest.approx(MAT.box, abs=2)


@pytest.mark.parametrize("is_drawn", [True, False], ids=["the photo", "the score"])
def test_the_photo_or_the_score_chooses_between_readings_that_fit_alike(is_drawn):
    beside = Ellipse(194, 142, 98, 68)
    napkin = shapely.box(150, 0, 250, 300)
    wrong = reading_of(disc(beside) - napkin, score=0.9 if is_drawn else 0.7)
    right = reading_of(disc(PLATE) - napkin, score=0.9)
    pixels = photo_of((disc(PLATE), WHITE, False)) if is_drawn else photo_of()
    box = 0.6 * beside.box + 0.4 * PLATE.box
    mask = plate_mask(PromptReadings(wrong, (right,)), box, pixels)
    assert mask.rim.ellipse.box == pytest.approx(PLATE.box, abs=2)


def test_an_ellipse_is_clear_along_an_edge_and_snaps_to_one_nearby():
    patch = EdgePatch.around(photo_of((disc(PLATE), WHITE, False)), PLATE.box)
    nearby = Ellipse(207, 140, 96, 69, angle=0.03)
    assert patch.clarity(PLATE) > 0.8
    assert patch.clarity(Ellipse(204, 142, 70, 50)) < 0.05
    assert patch.snap(nearby).box == pytest.approx(PLATE.box, abs=0.7)
    assert patch.snap(Ellipse(204, 142, 70, 50)) is None


def test_what_lies_beyond_the_photo_does_not_count_against_a_rim():
    cut = Ellipse(390, 150, 100, 60)
    patch = EdgePatch.around(photo_of((disc(cut), WHITE, False)), np.array([290.0, 90, 400, 210]))
    assert patch.clarity(cut) > 0.8
    assert patch.clarity(Ellipse(900, 150, 100, 60)) == 0


def test_an_ellipse_that_goes_round_the_whole_photo_is_no_mat():
    patch = EdgePatch.around(photo_of((disc(MAT), STRAW, True)), np.array([0.0, 0, 400, 300]))
    huge = Ellipse(200, 150, 500, 400)
    assert plate_on_mat(huge, reading_of(disc(MAT)), patch, Frame(400, 300)) is None


@pytest.mark.parametrize(("radius", "is_foot"), [(28, True), (60, False)])
def test_a_glass_s_foot_is_unlikely_to_be_a_plate_but_its_saucer_is_not(radius, is_foot):
    round_part = disc(Ellipse(200, 200, radius, radius / 2))
    glass = shapely.box(170, 60, 230, 130) | shapely.box(196, 130, 204, 214)
    outliner = Outliner(DrawnMasks(round_part, glass), photo_of())
    plate = detect("plate", round_part)
    (alone,) = outliner.outline([plate]).objects
    by_glass, _ = outliner.outline([plate, detect("glass", glass)]).objects
    assert (by_glass.log_odds_change < alone.log_odds_change) == is_foot
