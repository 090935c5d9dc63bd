"""Whether a photo shows a table, which of several is the main one, and roughly where its top is."""

from dataclasses import dataclass

import numpy as np
import scipy

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.table_top.records import TableObjects, TableSightings, TopOutline
from epviewer.records.masks import MaskReading

MIN_PROBABILITY = 0.5  # of an object that says where the top is
# A table's box is seldom just right, so a low score is enough to show that there is one.
PRESENT_SCORE = 0.2
_SCORE_PER_OBJECT = 0.05  # that tableware in a box adds to its score
_HINT_SCORE = 0.1  # from which any tableware does that, even with no plate
_CLOSE_TOP_SHARE = 0.5  # of the photo: a top that fills this much does so too
# Of the box round what looks most like a top. A close view may show no table as such.
_UNSIGHTED_SCORE = 0.04
_SHARE_SAMPLES = 24  # along a side of a box
_EMPTY_TABLE_SHARE = 0.3  # added to the share of the tableware that a box holds
_MIN_SIDE = 0.02  # of the photo's longer side
_MERGED_OVERLAP = 0.5  # of a box, above which it is of the same table as the main one
_MERGED_SCORE = 0.6  # of the main box's score
_BORDER_SNAP = 0.04  # of the photo's side: a box that ends this near to the border reaches it
_MARGIN = 0.25  # of an object's width, by which the top reaches beyond it at least
_RUN_OUT_SHARE = 0.3  # of the height of the table's box
_BARE_TOP_SHARE = 0.5  # of the height of the box of a table whose legs are in view


@dataclass(frozen=True, eq=False)
class MainTable:
    """The table that a photo is of."""

    box: Floats  # in pixels, legs and all
    objects: TableObjects  # the probable ones that stand within it


def choose_main_table(
    sightings: TableSightings,
    objects: TableObjects,
    frame: Frame,
    top_odds: MaskReading | None = None,
) -> MainTable | None:
    """The large, clear table that holds most of the tableware. None if there is no table.

    `top_odds` is the probe's reading. Without it, any box is taken to be all top.
    """
    photo_box = frame.pixel_box
    objects = objects.select(objects.probabilities >= MIN_PROBABILITY)
    unsighted_box = photo_box if top_odds is None else _likeliest_top_box(top_odds)
    table_boxes = boxes.intersection(np.vstack([sightings.boxes, unsighted_box]), photo_box)
    scores = np.append(sightings.scores, _UNSIGHTED_SCORE)
    top_areas = boxes.area(table_boxes)

    holds = _holds(table_boxes[:, None], objects)
    # Bottles stand on shelves, and knives hang on walls, so it takes more to suggest a table.
    is_laid = (holds & objects.is_plate).any(axis=1) | (scores >= _HINT_SCORE)
    if top_odds is not None:
        top_areas = top_areas * [_top_share(top_odds, box) for box in table_boxes]
        is_laid |= top_areas > _CLOSE_TOP_SHARE * boxes.area(photo_box)
    support = scores + _SCORE_PER_OBJECT * is_laid * (holds @ objects.probabilities)
    is_large = boxes.sides(table_boxes).min(axis=1) >= _MIN_SIDE * frame.long_side
    if not (is_large & (support >= PRESENT_SCORE)).any():
        return None

    weights = objects.probabilities * boxes.longest_side(objects.boxes)
    shares = holds @ weights / max(weights.sum(), 1.0)
    merits = scores * np.sqrt(top_areas) * (_EMPTY_TABLE_SHARE + shares)
    best = int(np.where(is_large, merits, -1).argmax())

    is_cut = np.vstack([_cut_sides(sightings, photo_box), np.zeros(4, bool)])
    box = _whole_box(best, table_boxes, scores, is_cut, photo_box)
    is_near_border = np.abs(box - photo_box) < _BORDER_SNAP * np.tile(photo_box[2:], 2)
    box = np.where(is_near_border, photo_box, box)
    return MainTable(box=box, objects=objects.select(_holds(box, objects)))


def rough_outline(table: MainTable, frame: Frame) -> TopOutline:
    """The top as boxes alone suggest it: around the objects' bases, within the table's box."""
    left, top, right, bottom = table.box
    objects = table.objects
    if len(objects):
        margins = _MARGIN * boxes.sides(objects.boxes).min(axis=1)[:, None, None]
        offsets = objects.footprints - objects.bases[:, None]
        directions = offsets / np.maximum(np.linalg.norm(offsets, axis=2, keepdims=True), 1e-9)
        points = (objects.footprints + margins * directions).reshape(-1, 2)
        # The top is as wide as the table.
        middle = points[:, 1].mean()
        points = np.vstack([points, [left, middle], [right, middle]])
    if len(objects) < 3:
        if bottom < frame.height:
            bottom = top + _BARE_TOP_SHARE * (bottom - top)
        upper_part = boxes.corners(np.array([left, top, right, bottom]))
        points = np.vstack([points, upper_part]) if len(objects) else upper_part

    # Where the table leaves the photo, so does the top, unless the objects end well before.
    corners = boxes.corners(table.box)
    reach = _RUN_OUT_SHARE * (table.box[3] - top)
    if top <= 0 and points[:, 1].min() < reach:
        points = np.vstack([points, corners[:2]])
    if table.box[3] >= frame.height and points[:, 1].max() > frame.height - reach:
        points = np.vstack([points, corners[2:]])

    vertices = polygons.convex_hull(points.clip(table.box[:2], table.box[2:]))
    if len(vertices) < 3:
        vertices = boxes.corners(table.box)
    return TopOutline(
        vertices=vertices, is_real_edge=np.zeros(len(vertices), bool), is_round=False, is_sure=False
    )


def _likeliest_top_box(top_odds: MaskReading) -> Floats:
    """The box of the largest region that looks like a top, or else of the whole photo."""
    contours = top_odds.contours()
    return boxes.bounding_box(contours[0]) if contours else top_odds.region


def _top_share(top_odds: MaskReading, box: Floats) -> float:
    """The share of a box that looks like a top."""
    return float(scipy.special.expit(top_odds.resample(box, _SHARE_SAMPLES, _SHARE_SAMPLES)).mean())


def _whole_box(
    best: int, table_boxes: Floats, scores: Floats, is_cut: Bools, photo_box: Floats
) -> Floats:
    """The box of all the sightings of the best one's table, since a patch may show only a part."""
    is_same = boxes.covered_share(table_boxes, table_boxes[best]) > _MERGED_OVERLAP
    is_same &= scores >= _MERGED_SCORE * scores[best]
    if is_cut[best].any():
        holds_best = boxes.covered_share(table_boxes[best], table_boxes) > _MERGED_OVERLAP
        is_same |= holds_best & (scores >= PRESENT_SCORE)
    box = boxes.bounding_box(table_boxes[is_same].reshape(-1, 2))
    if not is_cut[is_same].any(axis=1).all():
        return box
    # No patch held the whole table, so it may go on to the photo's border where they cut it.
    is_open = (is_cut[is_same] & (table_boxes[is_same] == box)).any(axis=0)
    return np.where(is_open, photo_box, box)


def _cut_sides(sightings: TableSightings, photo_box: Floats) -> Bools:
    """Which sides of each box, shape (n, 4), are only where its patch ended within the photo."""
    if sightings.patches is None:
        return np.zeros(sightings.boxes.shape, bool)
    patches = boxes.intersection(sightings.patches, photo_box)
    tolerances = _BORDER_SNAP * np.tile(boxes.sides(patches), 2)
    return np.asarray((np.abs(sightings.boxes - patches) < tolerances) & (patches != photo_box))


def _holds(table_boxes: Floats, objects: TableObjects) -> Bools:
    """Whether each object's base is in each box: shape (..., n) for boxes (..., 1, 4)."""
    return boxes.contains(table_boxes, np.tile(objects.bases, 2))
