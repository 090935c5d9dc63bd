"""Where a top folds into a drape or an apron, which the segmenter takes for more of the same.

Places are laid along a table's edge. So in front of a row of them, a line across which the
brightness steps the same way throughout is that edge, however faint it is. Elsewhere it takes a
clear step to a darker side.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.edges import lengths_of, normals_of
from epviewer.inference.table_top.layout import Layout
from epviewer.inference.table_top.surfaces import (
    FINE_SCALE,
    Appearance,
    edge_alignment,
    main_hull,
    straightened_edges,
)
from epviewer.inference.table_top.window import sample_map

# A row of places. Lengths are along the table, in widths of a plate.
MIN_ROW_LENGTH = 1.2
_TWO_PLACES = (2.0, 2.5)  # lengths between which a row comes to be of more than one place
_LONG_ROW = 3.0
_ROW_TOLERANCE = 0.2  # by which it may be crooked
_ROW_REACH = 0.4  # within which an object is in it
_OBJECT_MARGIN = 0.15  # that an object takes up besides its footprint
_MIN_DESCENT = 0.35  # of its unit normal, if it faces the camera
MIN_OCCUPANCY = 0.45  # of its length, along which flat objects lie
_FULL_OCCUPANCY = 0.7
_LAID_COUNT = 9  # objects on a table that is surely laid

# The lines that are tried in front of it.
_OFFSETS = np.array(list(itertools.product(np.linspace(0.02, 0.82, 21), repeat=2)))  # of both ends
_MAX_OFFSET_DIFFERENCE = 0.3  # for each plate of the row's length
_OFFSET_SCALE = 1.0  # at which a line counts e times less
_ALONG = np.linspace(-1.2, 2.2, 85)  # where a line is sampled, as fractions of the row
_STEP_REACH = 2.0  # cells to each side of a line

# A hem is a lower edge of the table's outline, and lines are tried above it as well.
_HEM_TOLERANCE = 0.02  # of the outline's width
_MIN_HEM_LENGTH = 0.25
MAX_HANG = 0.65  # of the outline's depth, that may be drape or apron
_MIN_HANG = 3.0  # cells
_MAX_HEM_SLANT = 0.12  # of a line against the hem
HEM_COST = 0.36  # of strength: with no row to vouch for it, a line must be much clearer

# A line's strength.
_FULL_STEP = 0.12  # of the logarithm of the brightness
_BRIGHTER_SHARE = 0.6  # that counts of a step to a brighter side: light comes from above
_MIN_BARE_SHARE = 0.6  # of a line's samples; with fewer, the hidden ones count as no step
_DOUBTING_SAMPLES = 5  # of no step, which keep a short line weak
_MEASURE_WEIGHT = 0.6  # of each of the step and the photo's edges
_LENGTH_BONUS = 0.1  # for each plate of the row
_GAP_COST = 0.4
MIN_STRENGTH = 0.35
FULL_STRENGTH = 0.43
_MAX_CORNER_COSINE = 0.5  # of the angle on the table between two creases


@dataclass(frozen=True, eq=False)
class Crease:
    """A straight edge of the top on the camera's side."""

    ends: Floats  # (2, 2) on the grid, in the order in which the top's outline runs
    strength: float
    confidence: float  # from 0 to 1

    def spared(self, shape: tuple[int, int]) -> Floats:
        """A map that is 1 on the top's side of the line, and beyond it the chance of no crease."""
        rows, columns = np.indices(shape, dtype=np.float32)
        normal_x, normal_y = normals_of(self.ends).tolist()
        x, y = self.ends[0].tolist()
        distances = (columns - x) * normal_x + (rows - y) * normal_y
        return np.asarray(1 - self.confidence * (distances / 2 + 0.5).clip(0, 1))


def find_creases(chances: Floats, layout: Layout, appearance: Appearance) -> list[Crease]:
    """The creases on the camera's side, given each cell's chance to be on the top."""
    before_rows = []
    if layout.hull is not None:
        rows = _front_edges(layout.hull / layout.plate_size, _ROW_TOLERANCE, MIN_ROW_LENGTH)
        before_rows = [_crease_before(row, chances, layout, appearance) for row in rows]
    above_hems = []
    if (outline := main_hull(chances > 0.5)) is not None:
        width = float(np.ptp(outline[:, 0]))
        hems = _front_edges(outline, _HEM_TOLERANCE * width, _MIN_HEM_LENGTH * width)
        above_hems = [_crease_above(hem, outline, chances, layout, appearance) for hem in hems]
    # A clear line above a hem may be only the foot of the apron, so the rows come first.
    creases = _strongest_first(before_rows) + _strongest_first(above_hems)
    creases.sort(key=lambda crease: crease.confidence < 0.5)

    # Two creases meet in a corner, or else the later is some other line.
    kept: list[Crease] = []
    for crease in creases:
        normal = normals_of(crease.ends / layout.plate_size)
        cosines = [normal @ normals_of(other.ends / layout.plate_size) for other in kept]
        if max(cosines, default=0) < _MAX_CORNER_COSINE:
            kept.append(crease)
    return kept


def _strongest_first(creases: list[Crease | None]) -> list[Crease]:
    return sorted(filter(None, creases), key=lambda crease: -crease.strength)


def _front_edges(hull: Floats, tolerance: float, min_length: float) -> Floats:
    """The long edges (n, 2, 2) of a straightened hull that face down the photo."""
    edges = straightened_edges(hull, tolerance)
    edges = edges[lengths_of(edges) >= min_length]
    return np.asarray(edges[normals_of(edges)[:, 1] >= _MIN_DESCENT])


def _crease_above(
    hem: Floats, outline: Floats, chances: Floats, layout: Layout, appearance: Appearance
) -> Crease | None:
    """A clear line above a lower edge (2, 2) of the table's outline, with no object between."""
    normal = normals_of(hem)
    depths = (hem[0] - outline) @ normal
    reach = MAX_HANG * depths.max()
    if layout.hull is not None:
        reach = min(reach, ((hem[0] - layout.hull) @ normal).min())
    if reach <= _MIN_HANG:
        return None
    offsets = np.array(list(itertools.product(np.linspace(_MIN_HANG, reach, 20), repeat=2)))
    offsets = offsets[np.ptp(offsets, axis=1) <= _MAX_HEM_SLANT * lengths_of(hem)]
    lines = hem - offsets[..., None] * normal
    strengths = _line_strengths(lines, chances, layout, appearance, brighter_share=0) - HEM_COST
    best = strengths.argmax()
    # From above, a drape is narrow, so it is believed only if its lower edge is in view.
    is_hem_in_view = hem[:, 1].mean() < chances.shape[0] - _MIN_HANG
    confidence = (1 if is_hem_in_view else layout.lowness) * _confidence(strengths[best])
    if not confidence:
        return None
    return Crease(ends=lines[best], strength=float(strengths[best]), confidence=confidence)


def _confidence(strength: float) -> float:
    return float(np.interp(strength, (MIN_STRENGTH, FULL_STRENGTH), (0, 1)))


def _crease_before(
    row: Floats, chances: Floats, layout: Layout, appearance: Appearance
) -> Crease | None:
    """The strongest line in front of a row (2, 2), which is in plates, if it is strong enough."""
    occupancy = _occupancy(row, layout.flat_footprints / layout.plate_size)
    if occupancy < MIN_OCCUPANCY:
        return None
    length = float(lengths_of(row))
    offsets = _OFFSETS[np.ptp(_OFFSETS, axis=1) <= _MAX_OFFSET_DIFFERENCE * length]
    lines = (row + offsets[..., None] * normals_of(row)) * layout.plate_size
    strengths = _line_strengths(lines, chances, layout, appearance, _BRIGHTER_SHARE)
    strengths *= np.exp(-offsets.mean(axis=1) / _OFFSET_SCALE)

    strength = float(strengths.max())
    strength += _LENGTH_BONUS * (min(occupancy * length, _LONG_ROW) - 1)
    strength -= _GAP_COST * max(_FULL_OCCUPANCY - occupancy, 0)
    # From above, the line in front of a single place is the edge of its mat.
    confidence = max(layout.lowness, float(np.interp(length, _TWO_PLACES, (0, 1))))
    confidence *= _confidence(strength)
    confidence *= min(layout.count / _LAID_COUNT, 1)
    if not confidence:
        return None
    return Crease(ends=lines[strengths.argmax()], strength=strength, confidence=confidence)


def _occupancy(row: Floats, footprints: Floats) -> float:
    """The share of a row's length along which flat objects lie. Both are in plates."""
    step = row[1] - row[0]
    depths = (row[0] - footprints) @ normals_of(row)
    in_row = footprints[depths.min(axis=1) < _ROW_REACH]
    fractions = (in_row - row[0]) @ step / (step @ step)
    margin = _OBJECT_MARGIN / lengths_of(row)
    places = np.linspace(0, 1, 32)[:, None]
    is_taken = (places > fractions.min(axis=1) - margin) & (places < fractions.max(axis=1) + margin)
    return float(is_taken.any(axis=1).mean())


def _line_strengths(
    lines: Floats, chances: Floats, layout: Layout, appearance: Appearance, brighter_share: float
) -> Floats:
    """How much each line (n, 2, 2) looks like a crease on the bare top, from 0 to about 1."""
    points = lines[:, :1] + _ALONG[:, None] * (lines[:, 1:] - lines[:, :1])
    normals = normals_of(lines)[:, None]
    before = points - _STEP_REACH * normals
    after = points + _STEP_REACH * normals

    is_inside = ((points > 0) & (points < np.array(chances.shape[::-1]) - 2)).all(axis=-1)
    on_top = is_inside * (2 * sample_map(chances, before) - 1).clip(0)
    weights = on_top * (1 - sample_map(layout.covered, before))
    least_totals = _MIN_BARE_SHARE * on_top.sum(axis=1) + _DOUBTING_SAMPLES
    weights /= np.maximum(weights.sum(axis=1), least_totals)[:, None]

    drops = sample_map(appearance.brightness, before) - sample_map(appearance.brightness, after)
    darkening = (np.tanh(drops / _FULL_STEP) * weights).sum(axis=1)
    steps = np.maximum(darkening, -brighter_share * darkening)

    edges = sample_map(appearance.edges, (points + 0.5) * FINE_SCALE - 0.5)
    along, _ = edge_alignment(edges, normals[..., 0], normals[..., 1])
    return np.asarray(_MEASURE_WEIGHT * (steps + (along.clip(0) * weights).sum(axis=1)))
