"""Telling a plate from the woven mat under it, which detectors and the segmenter often take in.

A mat is rough, and has a ragged edge. The plate on it is a clearer and smoother ellipse of about
the same shape. A plate with a patterned border is rough too, but its own edge is clean.
"""

from dataclasses import replace

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.inference.outlines.edge_patch import EdgePatch, points_and_normals
from epviewer.inference.outlines.rims import fit_rim
from epviewer.records.masks import MaskReading

# Of an ellipse that may go round a mat.
MIN_MAT_SIDE = 100  # pixels: a smaller one shows no weave
CLEAN_EDGE_STRENGTH = 0.9  # half of its edge is weaker than this
MIN_ROUGH_SHARE = 0.3  # of the band just within it, since the plate may lie to one side
MIN_ROUGHNESS = 0.018

# Of the plate on it.
MIN_PLATE_CLARITY = 0.45
MAX_RAGGED_CLARITY = 0.6  # of a mat's edge, which the plate's must pass by the gain below
MIN_CLARITY_GAIN = 0.15
MIN_ROUGHNESS_RATIO = 1.8  # of the mat over the plate's border
GLAZE_ROUGHNESS = 0.002  # that any photo's noise gives
ROUGHNESS_QUANTILE = 0.4  # low, so that napkins and cutlery do not count
SMOOTHNESS_WEIGHT = 0.15  # of the logarithm of that ratio, against a plate's clarity
MIN_PLATE_SIZE = 0.58  # of the mat's, along each axis

# A hemmed mat has as clear an edge as its plate. It must be far rougher, and the colour of straw.
HEM_CLARITY_MARGIN = 0.03
MIN_HEMMED_RATIO = 3.3
STRAW_HUES = np.radians([35, 120])  # in Lab, where red is 0 and yellow 90
MIN_STRAW_CHROMA = 8
MIN_STRAW_LIGHTNESS = 70  # of 255

# Bands round an ellipse, in its radii.
MAT_BORDER_BAND = np.linspace(0.86, 0.95, 4)
PLATE_BORDER_BAND = np.linspace(0.8, 0.93, 4)
SURROUNDING_BAND = np.linspace(1.06, 1.3, 7)
MAT_LIMIT = 0.96  # so that the mat's own edge is left out
BAND_POINT_COUNT = 72
MIN_BAND_SAMPLES = 40

# The search, whose lengths are in half sides of the mat's box.
TRIAL_STEP = 0.04
TRIAL_POINT_COUNT = 32
MIN_TRIAL_POINTS = 11  # in view
SNAPPED_TRIAL_COUNT = 5
SAME_TRIAL_DISTANCE = 0.1


def _trial_plates() -> Floats:
    """The size, and the shift across and down, of each plate (n, 3) that may lie on a mat.

    A rim is above the table, so it may stick out at the back.
    """
    grid = np.mgrid[0.62:0.97:TRIAL_STEP, -0.24:0.25:TRIAL_STEP, -0.4:0.25:TRIAL_STEP]
    sizes, across, down = grid
    reaches = sizes + np.hypot(across, np.maximum(down, -down / 2))
    return np.asarray(grid[:, reaches <= 1 + TRIAL_STEP].T)


_TRIALS = _trial_plates()


def plate_on_mat(
    outer: Ellipse, reading: MaskReading, patch: EdgePatch, frame: Frame
) -> Ellipse | None:
    """The plate's rim if the `outer` ellipse goes round a mat with a plate on it, or else None.

    The `reading` is of the same box.
    """
    if not _may_be_mat(outer, patch):
        return None
    guesses = _rims_in_photo(outer, patch) + _rims_in_mask(outer, reading, frame)
    merits = {inner: _merit(inner, outer, patch) for inner in map(patch.snap, guesses) if inner}
    plates = {inner: merit for inner, merit in merits.items() if merit is not None}
    return max(plates, key=plates.__getitem__, default=None)


def _may_be_mat(ellipse: Ellipse, patch: EdgePatch) -> bool:
    """Whether it is rough just within an ellipse, and no clean edge runs along it."""
    if 2 * ellipse.major < MIN_MAT_SIDE:
        return False
    border = _band(ellipse, MAT_BORDER_BAND, patch)
    if len(border) < MIN_BAND_SAMPLES:
        return False
    if np.mean(patch.roughness(border) >= MIN_ROUGHNESS) < MIN_ROUGH_SHARE:
        return False
    strengths = patch.strengths_along(ellipse)
    return len(strengths) > 0 and bool(np.median(strengths) < CLEAN_EDGE_STRENGTH)


def _rims_in_photo(outer: Ellipse, patch: EdgePatch) -> list[Ellipse]:
    """The few smaller ellipses, of about the same shape, that best follow the photo's edges."""
    points, normals = points_and_normals(outer, TRIAL_POINT_COUNT)
    sizes = _TRIALS[:, 0]
    centres = outer.centre + _TRIALS[:, 1:] * boxes.sides(outer.box) / 2
    trial_points = centres[:, None] + sizes[:, None, None] * (points - outer.centre)
    strengths = patch.strengths(trial_points, normals)
    counts = np.maximum((~np.isnan(strengths)).sum(axis=1), MIN_TRIAL_POINTS)
    merits = np.nansum(strengths, axis=1) / counts
    rims = []
    for _ in range(SNAPPED_TRIAL_COUNT):
        best = merits.argmax()
        merits[np.abs(_TRIALS - _TRIALS[best]).sum(axis=1) < SAME_TRIAL_DISTANCE] = 0
        x, y = centres[best]
        size = sizes[best]
        rims.append(replace(outer, x=x, y=y, major=size * outer.major, minor=size * outer.minor))
    return rims


def _rims_in_mask(outer: Ellipse, reading: MaskReading, frame: Frame) -> list[Ellipse]:
    """One at most: a mask of the mat alone has the plate's rim for its inner edge."""
    inner_edges = [contour[outer.radii_of(contour) < MAT_LIMIT] for contour in reading.contours()]
    rim = fit_rim(inner_edges, outer.box, frame, box_weight=0)
    return [rim.ellipse] if rim else []


def _merit(inner: Ellipse, outer: Ellipse, patch: EdgePatch) -> float | None:
    """How much two ellipses look like a plate and its mat. None if they are not."""
    if min(inner.major / outer.major, inner.minor / outer.minor) < MIN_PLATE_SIZE:
        return None
    border = _band(inner, PLATE_BORDER_BAND, patch)
    surroundings = _band(inner, SURROUNDING_BAND, patch)
    mat = surroundings[outer.radii_of(surroundings) < MAT_LIMIT]
    if min(len(border), len(mat)) < MIN_BAND_SAMPLES:
        return None

    mat_roughness = np.quantile(patch.roughness(mat), ROUGHNESS_QUANTILE)
    plate_roughness = np.quantile(patch.roughness(border), ROUGHNESS_QUANTILE)
    ratio = (mat_roughness + GLAZE_ROUGHNESS) / (plate_roughness + GLAZE_ROUGHNESS)
    if mat_roughness < MIN_ROUGHNESS or ratio < MIN_ROUGHNESS_RATIO:
        return None

    clarity = patch.clarity(inner)
    mat_clarity = patch.clarity(outer)
    is_ragged = mat_clarity < min(MAX_RAGGED_CLARITY, clarity - MIN_CLARITY_GAIN)
    is_hemmed = (
        mat_clarity < clarity + HEM_CLARITY_MARGIN
        and ratio >= MIN_HEMMED_RATIO
        and _is_straw(patch.colours(mat))
    )
    if clarity < MIN_PLATE_CLARITY or not (is_ragged or is_hemmed):
        return None
    return float(clarity + SMOOTHNESS_WEIGHT * np.log(ratio))


def _is_straw(colours: Floats) -> bool:
    """Whether Lab colours (n, 3) are those of rattan, jute or seagrass."""
    lightness, redness, yellowness = np.median(colours, axis=0)
    return bool(
        STRAW_HUES[0] < np.arctan2(yellowness, redness) < STRAW_HUES[1]
        and np.hypot(redness, yellowness) >= MIN_STRAW_CHROMA
        and lightness >= MIN_STRAW_LIGHTNESS
    )


def _band(ellipse: Ellipse, radii: Floats, patch: EdgePatch) -> Floats:
    """The points (n, 2) in view on larger or smaller copies of a rim."""
    spokes = ellipse.rim_points(BAND_POINT_COUNT) - ellipse.centre
    points = ellipse.centre + radii[:, None, None] * spokes
    return np.asarray(points[~np.isnan(patch.colours(points)[..., 0])])
