"""Each cell's chance to be on the top: a logistic model over the probe, masks and objects."""

import cv2
import numpy as np
import scipy

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.table_top.clear_mask import beyond_clear_mask
from epviewer.inference.table_top.layout import Layout
from epviewer.inference.table_top.surfaces import COLOUR_COUNT, Appearance, Surfaces
from epviewer.inference.table_top.window import Window, blur_map

# Log odds for a unit of each map of `cue_maps`, from a logistic regression on model-labelled tops
# in photos of COCO 2017, on renders, and on close crops of both.
CUE_WEIGHTS = {
    "constant": -0.2,
    "probe": 1.8,
    "probe_fall": -1.6,  # lower on one surface, and less like a top: a drape, an apron or a leg
    "in_box": 0.6,
    "box_top": -1.5,  # where a table's box takes in what stands on it
    "box_sides": -0.9,
    "box_bottom": -0.8,  # where it takes in the legs
    "near_objects": 1.7,
    "above_objects": -2.5,
    "below_objects": -0.7,
    "from_above": 0.6,  # where little else is in view
    "best_hull": 2.1,  # of the masks that are most like a top
    "beyond_clear": -3.5,  # beyond the edges of a mask that is plainly the whole surface
    "hanging": -2.0,  # low on a surface whose sides are plumb
    "colour": 0.7,
    "folds": -0.7,  # upright edges
}
_FULL_ODDS = 3.0  # of the probe's log odds, beyond which it is hardly believed more
_FULL_FALL = 4.0
_CLEAR_MARGIN = 0.12  # of the table's box
_NEAR = 0.3  # plates from the objects' hull
_FAR = 1.5
_BOX_PRIOR_COUNT = 1.5  # objects that the upper part of the box counts as
_FRONT_PREFERENCE = 0.7  # what is behind an object may be the floor, and what is before it is not
_BEST_POWER = 6  # of a mask's merit, so that the best few decide
_CORE_COLOUR_WEIGHT = 0.2  # of a colour that is between the objects, but in none of the masks
_SMALL = 1e-6


def top_chances(cues: dict[str, Floats]) -> Floats:
    """Each cell's chance to be on the top, or on something that stands before it."""
    log_odds = np.sum([weight * cues[name] for name, weight in CUE_WEIGHTS.items()], axis=0)
    return np.asarray(scipy.special.expit(log_odds), np.float32)


def cue_maps(
    table_box: Floats, window: Window, layout: Layout, surfaces: Surfaces, appearance: Appearance
) -> dict[str, Floats]:
    """The maps that CUE_WEIGHTS names, each of shape (rows, columns) and about 1 at most."""
    rows, columns = np.indices(window.shape, dtype=np.float32)
    left, top, right, bottom = window.to_grid(table_box.reshape(2, 2)).ravel().tolist()
    across = (columns - left) / (right - left)
    down = (rows - top) / (bottom - top)
    in_box = window.fill([boxes.corners(table_box)])
    # A side of the box says the less, the nearer it is to the photo's border.
    margins = np.abs(table_box - window.box) / np.tile(boxes.sides(table_box), 2)
    has_left, has_top, has_right, has_bottom = np.minimum(margins / _CLEAR_MARGIN, 1).tolist()

    # Where the table's own surface is most likely to be seen: between the objects and just in
    # front of them, or else in the upper part of the box.
    bare = 1 - layout.covered
    likeness = scipy.special.expit(appearance.top_odds)
    candidates = bare * in_box * likeness
    near_objects = layout.nearness(_NEAR)
    between_objects = near_objects * (1 + _FRONT_PREFERENCE * layout.descents.mean(axis=0))
    upper_part = np.exp(-6 * (down - 0.3) ** 2 - 4 * (across - 0.5) ** 2)
    core = _normalised(
        layout.count * _normalised(between_objects * candidates)
        + _BOX_PRIOR_COUNT * _normalised(upper_part * candidates)
    )

    surface_weights, best_weights, wholeness = _weigh_masks(
        surfaces, core, in_box, likeness, layout
    )
    surface = np.tensordot(surface_weights, surfaces.masks, axes=1)
    upright_edges = cv2.resize(appearance.edges[..., 0], window.shape[::-1]) * bare
    plumb_share = layout.lowness * (surface_weights @ surfaces.plumb_shares)
    side_trust = layout.trust * layout.lowness
    return {
        "constant": np.ones_like(rows),
        "probe": np.tanh(appearance.top_odds / _FULL_ODDS),
        "probe_fall": surface * _fall(appearance.top_odds, surface * in_box),
        "in_box": in_box,
        "box_top": has_top * np.exp(-5 * down.clip(0)),
        "box_sides": np.where(across < 0.5, has_left, has_right) * (2 * across.clip(0, 1) - 1) ** 2,
        "box_bottom": has_bottom * down.clip(0, 1) ** 2,
        "near_objects": near_objects,
        "above_objects": side_trust * layout.beyond(-1, margin=0.1, limit=_FAR),
        "below_objects": side_trust * layout.beyond(1, margin=0.2, limit=_FAR),
        "from_above": in_box * (1 - layout.lowness),
        "best_hull": np.tensordot(best_weights, surfaces.hulls, axes=1),
        "beyond_clear": beyond_clear_mask(surfaces, wholeness, layout),
        "hanging": plumb_share * down.clip(0, 1) * (1 - near_objects),
        "colour": _colour_match(appearance, core * (_CORE_COLOUR_WEIGHT + surface), bare),
        "folds": blur_map(upright_edges, 3),
    }


def _weigh_masks(
    surfaces: Surfaces, core: Floats, in_box: Floats, likeness: Floats, layout: Layout
) -> tuple[Floats, Floats, Floats]:
    """Each mask's share in the table's surface, drape and all, and in the best guess at the top.

    Also its wholeness, from 0 to 1: how well it spans the box, keeps to it, and fills its own hull.
    """
    core_shares = np.tensordot(surfaces.masks, core)
    box_shares = np.tensordot(surfaces.masks, in_box) / surfaces.areas
    surface_weights = surfaces.confidences * core_shares**2 * box_shares**3

    # A top is wide, and fills its hull but for the objects on it.
    widths = surfaces.masks.any(axis=1).sum(axis=1) / max(in_box.any(axis=0).sum(), 1)
    filled = np.tensordot(surfaces.masks, 1 - layout.covered)
    filled += np.tensordot(surfaces.hulls, layout.covered)
    hull_areas = surfaces.hulls.sum(axis=(1, 2))
    solidities = filled / hull_areas
    wholeness = widths.clip(0, 1) * solidities * box_shares
    merits = surfaces.confidences * wholeness * box_shares
    merits *= np.tensordot(surfaces.hulls, core) * np.sqrt(core_shares)
    merits *= (np.tensordot(surfaces.hulls, likeness) / hull_areas) ** 2
    merits *= np.exp(-layout.lowness * surfaces.plumb_shares)
    best_weights = (merits / (merits.max(initial=0) + _SMALL)) ** _BEST_POWER
    return _normalised(surface_weights), _normalised(best_weights), wholeness


def _fall(top_odds: Floats, surface: Floats) -> Floats:
    """From 0 to 1: how far the probe's odds are below the best on the surface above each cell."""
    best_above = np.maximum.accumulate(blur_map(top_odds, 1.5) * surface, axis=0)
    return np.asarray(np.tanh((best_above - top_odds).clip(0) / _FULL_FALL))


def _colour_match(appearance: Appearance, surface: Floats, bare: Floats) -> Floats:
    """From -1 for a colour that the surface never has, towards 1 for one that only it has."""
    colours = appearance.colours.ravel()
    on_surface = _normalised(np.bincount(colours, surface.ravel(), COLOUR_COUNT))
    anywhere = _normalised(np.bincount(colours, bare.ravel(), COLOUR_COUNT))
    matches = (on_surface - anywhere) / (on_surface + anywhere + _SMALL)
    return blur_map(matches[appearance.colours] * bare, 1.2)


def _normalised(weights: Floats | Ints) -> Floats:
    return np.asarray(weights / (weights.sum() + _SMALL), np.float32)
