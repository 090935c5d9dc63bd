"""What masks tell of the detections: tighter boxes, better odds, and which are one object."""

from collections.abc import Sequence

import numpy as np
import shapely

from epviewer.geometry.arrays import Bools, Floats
from epviewer.inference.outlines.object_masks import ObjectForm, ObjectMask

# All of these were chosen on training photos.
MASK_BOX_WEIGHTS = {ObjectForm.DISH: 0.5, ObjectForm.SLENDER: 0.6, ObjectForm.OTHER: 0.7}
MIN_MUTUAL_COVER = 0.7  # of two rivals
TYPICAL_SCORES = {ObjectForm.SLENDER: 0.8, ObjectForm.OTHER: 0.86}
SCORE_LOG_ODDS = 3.0
TYPICAL_BREADTH = 0.14  # of what is taken for cutlery
MAX_BREADTH = 0.4
BREADTH_LOG_ODDS = -6.0
TYPICAL_RIM_SUPPORT = 0.73
NO_RIM_SUPPORT = 0.2  # stands for that of a plate with no ellipse
RIM_LOG_ODDS = 1.5
# These were chosen by looking at training photos and laid tables.
MIN_PART_COVER = 0.88  # of a plate by an upright object's box, for it to be a part of that
MAX_PART_SHARE = 0.5  # of that box's area: a larger one is the object's rival
PART_LOG_ODDS = -2.0


def tightened_box(box: Floats, mask: ObjectMask, form: ObjectForm) -> Floats:
    """A detection's box, moved towards its mask's. A mat's says nothing of its plate's."""
    if mask.is_on_mat:
        return mask.box
    return box + MASK_BOX_WEIGHTS[form] * (mask.box - box)


def log_odds_change(mask: ObjectMask, form: ObjectForm) -> float:
    """What a mask adds to a detection's log odds: cutlery is thin, and a plate round.

    The segmenter's score puts the objects whose outlines are right first.
    """
    if form is ObjectForm.DISH:
        support = mask.rim.support_in_frame if mask.rim else NO_RIM_SUPPORT
        return RIM_LOG_ODDS * (support - TYPICAL_RIM_SUPPORT)
    change = SCORE_LOG_ODDS * (mask.score - TYPICAL_SCORES[form])
    if form is ObjectForm.SLENDER:
        change += BREADTH_LOG_ODDS * (min(mask.breadth, MAX_BREADTH) - TYPICAL_BREADTH)
    return change


def part_log_odds(plate: ObjectMask, uprights: Sequence[ObjectMask]) -> float:
    """A small plate within a glass's box is its foot or its mouth. A saucer would be wider."""
    upright_boxes = shapely.box(*np.reshape([upright.box for upright in uprights], (-1, 4)).T)
    covered_areas = shapely.area(shapely.intersection(plate.region, upright_boxes))
    is_within = covered_areas >= MIN_PART_COVER * plate.area
    is_small = plate.area <= MAX_PART_SHARE * shapely.area(upright_boxes)
    return PART_LOG_ODDS if (is_within & is_small).any() else 0.0


def cover_shares(masks: Sequence[ObjectMask | None]) -> Floats:
    """The share of each row's mask that each column's covers. It is NaN where one has none."""
    regions = np.array([mask.region if mask else None for mask in masks], object)
    areas = shapely.area(regions)
    shared_areas = np.where(np.isnan(areas[:, None] + areas), np.nan, 0.0)
    rows, columns = shapely.STRtree(regions).query(regions)
    shared_areas[rows, columns] = shapely.area(
        shapely.intersection(regions[rows], regions[columns])
    )
    return np.asarray(shared_areas / areas[:, None])


def find_rivals(cover: Floats) -> Bools:
    """Which objects are readings of the same pixels, of any categories, from `cover_shares`.

    Each must cover most of the other. One within another may be a fork on a plate.
    """
    are_rivals = np.minimum(cover, cover.T) >= MIN_MUTUAL_COVER
    np.fill_diagonal(are_rivals, False)
    return np.asarray(are_rivals)
