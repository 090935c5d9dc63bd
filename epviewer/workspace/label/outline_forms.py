"""Guessing what an object is from its outline alone, where no detector has seen it."""

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.deferred import shapely
from epviewer.records.labels import Shape, ShapeKind

MIN_UTENSIL_SLENDERNESS = 5.0  # its diameter squared, over its area
MAX_PLATE_ASPECT = 0.8  # the height of its box, over the width
MIN_DISC_SHARE = 0.8  # of the circle on its diameter, for a plate that is seen from above
MAX_RIM_SLENDERNESS = 7.0  # of the hull of a plate that is seen from 10 degrees above the table
MIN_RIM_FILL = 0.7  # of its box, by that hull. A level ellipse fills 0.79
MIN_UPRIGHT_ASPECT = 1.5
MIN_UPRIGHT_FILL = 0.45  # of its box
END_SHARE = 0.2  # of an upright object's height, in which its neck is looked for
MAX_NECK_FILL = 0.68  # of the top of its box


def guess_category(shape: Shape) -> str | None:
    """Which of "plate", "bottle", "glass" and "utensil" it looks like, if it has an outline."""
    if shape.kind is ShapeKind.ELLIPSE:
        return "plate"
    if shape.kind is not ShapeKind.POLYGON or any(map(polygons.is_tangled, shape.outlines)):
        return None
    region = polygons.union(shape.outlines)
    if not region.area:
        return None
    left, top, right, _ = shape.extent
    width, height = boxes.sides(shape.extent)
    fill = region.area / (width * height)
    is_upright = height / width >= MIN_UPRIGHT_ASPECT and fill >= MIN_UPRIGHT_FILL
    squared_diameter = polygons.diameter(np.vstack(shape.outlines)) ** 2
    slenderness = squared_diameter / region.area
    # What a napkin leaves of a plate is as slender as cutlery, but it has the plate's hull.
    hull_area = region.convex_hull.area
    is_hull_full = hull_area / (width * height) >= MIN_RIM_FILL
    has_rim_hull = is_hull_full and squared_diameter / hull_area <= MAX_RIM_SLENDERNESS
    is_wide = height / width <= MAX_PLATE_ASPECT
    if is_wide and has_rim_hull:
        return "plate"
    if slenderness >= MIN_UTENSIL_SLENDERNESS and not is_upright:
        return "utensil"
    disc_share = 4 / (np.pi * slenderness)
    if is_wide or disc_share >= MIN_DISC_SHARE:
        return "plate"
    top_end = shapely.box(left, top, right, top + END_SHARE * height)
    has_neck = region.intersection(top_end).area <= MAX_NECK_FILL * top_end.area
    return "bottle" if has_neck and is_upright else "glass"
