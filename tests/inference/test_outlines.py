import numpy as np
import pytest
import shapely
from shapely.affinity import rotate

from epviewer.geometry import boxes, polygons
from epviewer.geometry.ellipses import Ellipse
from epviewer.inference.outlines.outliner import Outliner
from epviewer.inference.outlines.records import DetectedObject
from epviewer.priors.parameters import default_priors
from epviewer.records.masks import OUTSIDE_LOGIT, MaskReading, PromptReadings, simplify_contour

BLANK = np.zeros((300, 400, 3), np.uint8)
PHOTO = shapely.box(0, 0, 400, 300)
CELL_SIZE = np.array([2, 1.5])
CATEGORIES = {category.name: category for category in default_priors().categories}
PLATE = Ellipse(200, 150, 100, 50, angle=0.2)
GLASS = shapely.box(60, 60, 100, 160)
FORK = shapely.LineString([(100, 100), (220, 160)]).buffer(6)
KNIFE = shapely.LineString([(94, 114), (214, 174)]).buffer(6)


def reading_of(shape, score=0.9):
    """A mask whose logits are the distance to the shape's edge, as steep as SAM 2's."""
    logits = np.full((200, 200), -10, np.float32)
    x, y = (np.mgrid[:200, :200][::-1] + 0.5) * CELL_SIZE[:, None, None]
    is_near = shapely.contains_xy(shape.buffer(3), x, y)
    distances = shapely.distance(shapely.points(x[is_near], y[is_near]), shape.boundary)
    signs = np.where(shapely.contains_xy(shape, x[is_near], y[is_near]), 1, -1)
    logits[is_near] = np.clip(3 * signs * distances, -10, 10)
    return MaskReading(logits, np.array(PHOTO.bounds), score)


class DrawnMasks:
    """A `MaskSource`. A box gives the shapes that lie mostly in it, and clicks those under them."""

    def __init__(self, *shapes):
        self.shapes = [shape & PHOTO for shape in shapes]
        self.prompt_count = 0

    def read(self, prompts):
        self.prompt_count += len(prompts)
        readings = [reading_of(shapely.union_all(self._meant_by(prompt))) for prompt in prompts]
        return [PromptReadings(reading, (reading,)) for reading in readings]

    def _meant_by(self, prompt):
        if prompt.box:
            box = shapely.box(*np.ravel(prompt.box))
            return [shape for shape in self.shapes if (shape & box).area > 0.9 * shape.area]
        clicks = shapely.MultiPoint(prompt.positive_points)
        return [shape for shape in self.shapes if shape.intersects(clicks)]


def detect(name, shape, probability=0.9, margin=0):
    box = np.array((shape & PHOTO).bounds) + margin * np.array([-1, -1, 1, 1])
    return DetectedObject(box=box, category=CATEGORIES[name], probability=probability)


def outline_one(name, shape, drawn=None):
    outliner = Outliner(DrawnMasks(shape if drawn is None else drawn), BLANK)
    (found,) = outliner.outline([detect(name, shape)]).objects
    return found


def disc(ellipse):
    return shapely.Polygon(ellipse.rim_points(200))


def overlap(parts, shape):
    outlined = polygons.union(parts)
    return (outlined & shape).area / (outlined | shape).area


def test_a_reading_gives_its_parts_largest_first_without_holes_or_specks():
    ring = shapely.Point(100, 150).buffer(60) - shapely.Point(100, 150).buffer(20)
    square = shapely.box(250, 100, 300, 150)
    large, small = reading_of(ring | square | shapely.box(350, 20, 356, 26)).polygons()
    assert overlap([large], ring.convex_hull) > 0.98
    assert overlap([small], square) > 0.97
    assert len(large) < 40


def test_a_reading_is_resampled_where_it_lies_and_is_negative_beyond():
    logits = np.add.outer(100 * np.arange(4), np.arange(5)).astype(np.float32)
    reading = MaskReading(logits, region=np.array([10.0, 20, 60, 100]), score=1)
    samples = reading.resample(np.array([25.0, 30, 75, 50]), width=5, height=1)
    assert samples[0, :3] == pytest.approx([51.5, 52.5, 53.5])
    assert samples[0, 4] == OUTSIDE_LOGIT


def test_an_object_gets_its_outline_and_a_tighter_box():
    loose = detect("glass", GLASS, margin=10)
    (found,) = Outliner(DrawnMasks(GLASS), BLANK).outline([loose]).objects
    assert overlap(found.outline.parts, GLASS) > 0.95
    assert found.outline.ellipse is None
    assert np.abs(found.box - GLASS.bounds).max() < 4


@pytest.mark.parametrize(
    "seen",
    [
        disc(PLATE),
        disc(PLATE) - shapely.Point(200, 150).buffer(30),
        disc(PLATE) - shapely.box(170, 0, 230, 300),
        disc(PLATE) | shapely.box(180, 150, 220, 206),
    ],
    ids=["bare", "under food", "cut in two by a napkin", "with a napkin that hangs out"],
)
def test_a_plate_is_all_that_lies_within_its_rim(seen):
    found = outline_one("plate", disc(PLATE), drawn=seen)
    assert overlap(found.outline.parts, disc(PLATE)) > 0.96
    ellipse = found.outline.ellipse
    assert (ellipse.major, ellipse.minor) == pytest.approx((100, 50), abs=1.5)
    assert ellipse.angle == pytest.approx(0.2, abs=0.03)


def test_a_plate_s_ellipse_goes_on_beyond_the_photo_and_is_then_less_sure():
    cut_plate = Ellipse(380, 150, 100, 50)
    found = outline_one("plate", disc(cut_plate))
    assert found.outline.ellipse.box == pytest.approx(cut_plate.box, abs=4)
    assert overlap(found.outline.parts, disc(cut_plate) & PHOTO) > 0.96
    assert found.rim_spread > 2 * outline_one("plate", disc(PLATE)).rim_spread


@pytest.mark.parametrize("degrees", [0, 30])
def test_a_square_plate_gets_no_ellipse(degrees):
    square = rotate(shapely.box(120, 90, 280, 210), degrees)
    found = outline_one("plate", square, drawn=square - shapely.Point(200, 150).buffer(30))
    assert (found.outline.ellipse, found.rim_spread) == (None, None)
    assert overlap(found.outline.parts, square) > 0.97
    assert found.log_odds_change < 0 < outline_one("plate", disc(PLATE)).log_odds_change


@pytest.mark.parametrize(("bottom", "hides_plate"), [(230, True), (170, False)])
def test_a_glass_cuts_a_plate_if_it_stands_in_front_and_not_on_it(bottom, hides_plate):
    glass = shapely.box(180, bottom - 100, 220, bottom)
    detections = [detect("plate", disc(PLATE)), detect("glass", glass)]
    result = Outliner(DrawnMasks(disc(PLATE), glass), BLANK).outline(detections)
    expected = disc(PLATE) - glass if hides_plate else disc(PLATE)
    assert overlap(result.objects[0].outline.parts, expected) > 0.96


def test_cutlery_that_shares_a_box_is_parted():
    result = Outliner(DrawnMasks(FORK, KNIFE), BLANK).outline([detect("utensil", FORK | KNIFE)])
    assert [found.source for found in result.objects] == [0, 0]
    by_height = sorted(result.objects, key=lambda found: found.box[1])
    for found, shape in zip(by_height, (FORK, KNIFE), strict=True):
        assert overlap(found.outline.parts, shape) > 0.85
        assert boxes.iou(found.box, np.array(shape.bounds)) > 0.9
    assert not result.are_rivals.any()


def test_one_broad_spoon_is_not_parted_but_is_less_likely_than_a_fork():
    spoon = FORK.buffer(10)
    found = outline_one("utensil", spoon)
    assert overlap(found.outline.parts, spoon) > 0.95
    assert found.log_odds_change < outline_one("utensil", FORK).log_odds_change


def test_two_readings_of_one_object_are_rivals_and_a_fork_on_a_plate_is_not():
    fork = shapely.LineString([(150, 140), (250, 160)]).buffer(4)
    detections = [
        detect("glass", GLASS),
        detect("bottle", GLASS, margin=8),
        detect("plate", disc(PLATE)),
        detect("utensil", fork),
        detect("glass", GLASS, probability=0.01),
    ]
    result = Outliner(DrawnMasks(GLASS, disc(PLATE), fork), BLANK).outline(detections)
    assert np.argwhere(result.are_rivals).tolist() == [[0, 1], [1, 0]]
    assert result.cover[3, 2] == pytest.approx(1)
    assert result.cover[2, 3] == pytest.approx(fork.area / disc(PLATE).area, rel=0.15)
    assert result.cover[0, 3] == 0
    assert np.isnan(result.cover[4]).all()
    assert result.objects[4].outline is None


def test_a_box_that_has_hardly_moved_is_not_asked_about_again():
    masks = DrawnMasks(GLASS)
    outliner = Outliner(masks, BLANK)
    for margin, prompt_count in ((0, 1), (1, 1), (10, 2), (0, 2)):
        outliner.outline([detect("glass", GLASS, margin=margin)])
        assert masks.prompt_count == prompt_count


def test_no_objects_give_an_empty_result():
    result = Outliner(DrawnMasks(), BLANK).outline([])
    assert (result.objects, result.cover.shape, result.are_rivals.shape) == ([], (0, 0), (0, 0))


@pytest.mark.parametrize("name", CATEGORIES)
def test_an_empty_mask_leaves_a_detection_as_it_was(name):
    detected = detect(name, GLASS)
    (found,) = Outliner(DrawnMasks(), BLANK).outline([detected]).objects
    assert (found.outline, found.log_odds_change) == (None, 0)
    assert np.array_equal(found.box, detected.box)


@pytest.mark.parametrize("name", ["plate", "glass", "utensil"])
def test_any_noise_gives_outlines_within_the_photo(name, rng):
    class NoisyMasks:
        def read(self, prompts):
            shape = rng.integers(1, 12, 2)
            return [PromptReadings(self._noise(shape), (self._noise(shape),)) for _ in prompts]

        def _noise(self, shape):
            logits = rng.normal(rng.uniform(-4, 4), 2, shape).astype(np.float32)
            return MaskReading(logits, np.array(PHOTO.bounds), rng.random())

    for _ in range(20):
        corners = np.sort(rng.integers(0, 4, (2, 2)) * 100.0, axis=0)  # it may have no area
        detected = DetectedObject(corners.ravel(), CATEGORIES[name], probability=0.5)
        for found in Outliner(NoisyMasks(), BLANK).outline([detected]).objects:
            assert np.isfinite([*found.box, found.log_odds_change]).all()
            for part in found.outline.parts if found.outline else ():
                assert len(part) >= 3
                assert boxes.contains(np.array(PHOTO.bounds), boxes.bounding_box(part))


def test_an_outline_with_a_neck_of_no_width_does_not_touch_itself():
    lobes = np.array([[0, 0], [40, 0], [40, 40], [80, 40], [80, 80], [40, 80], [40, 40], [0, 40.0]])
    outline = shapely.Polygon(simplify_contour(lobes, min_tolerance=0.5).round(2))
    assert outline.is_valid
    assert outline.area == pytest.approx(2 * 40 * 40, rel=0.01)
