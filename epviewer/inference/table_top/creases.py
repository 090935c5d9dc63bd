"""Where a top folds into a drape or an apron, which the segmenter takes for more of the same.

Places are laid along a table's edge. So in front of a row of objects, a line across which the
brightness steps the same way throughout is that edge, however faint it is.
"""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.table_top.layout import Layout
from epviewer.inference.table_top.surfaces import FINE_SCALE, Appearance
from epviewer.inference.table_top.window import sample_map

# Lengths are along the table, in widths of a plate.
MIN_ROW_LENGTH = 1.2
_ROW_REACH = 0.4  # within which an object is in a row
MIN_OCCUPANCY = 0.45
ROW_BONUS = 0.1
_ROW_TOLERANCE = 0.2  # by which a row may be crooked
_MIN_DESCENT = 0.35  # of the unit normal of a row that faces the camera
_OFFSETS = np.array(
    list(itertools.product(np.linspace(0.0, 0.8, 21) + 0.02, repeat=2))
)  # of both ends
_MAX_OFFSET_DIFFERENCE = 0.3  # for each plate of the row's length
OFFSET_SCALE = 1.0  # at which a line counts e times less
_ALONG = np.linspace(-1.2, 2.2, 85)  # where a line is sampled, as fractions of the row
_STEP_REACH = 2.0  # cells to each side of a line
FULL_STEP = 0.12  # of the logarithm of the brightness
BRIGHTER_SHARE = 0.6  # of its strength, for a step to a brighter side: light comes from above
MIN_STRENGTH = 0.35
FULL_STRENGTH = 0.47
_MAX_CORNER_COSINE = 0.5  # of the angle on the table between two creases


@dataclass(frozen=True, eq=False)
class Crease:
    """A straight edge of the top on the camera's side."""

    ends: Floats  # (2, 2) on the grid, with the top on their right as the photo is shown
    confidence: float  # from 0 to 1
    strength: float

    def distances(self, shape: tuple[int, int]) -> Floats:
        """Cells beyond the line, for each cell of a grid; negative on the top's side."""
        rows, columns = np.indices(shape, dtype=np.float32)
        normal_x, normal_y = _normal(self.ends).tolist()
        x, y = self.ends[0].tolist()
        return np.asarray((columns - x) * normal_x + (rows - y) * normal_y)


def find_creases(chances: Floats, layout: Layout, appearance: Appearance) -> list[Crease]:
    """At most one crease for each row of objects that faces the camera."""
    if layout.hull is None:
        return []
    brightness = cv2.GaussianBlur(appearance.brightness, (0, 0), 0.8)
    creases = []
    for row in _front_rows(layout.hull / layout.plate_size):
        length = np.linalg.norm(row[1] - row[0])
        occupancy = _occupancy(row, layout.flat_footprints / layout.plate_size)
        if occupancy < MIN_OCCUPANCY:
            continue
        offsets = _OFFSETS[np.ptp(_OFFSETS, axis=1) <= _MAX_OFFSET_DIFFERENCE * length]
        lines = (row + offsets[..., None] * _normal(row)) * layout.plate_size
        strengths = _line_strengths(lines, chances, layout, brightness, appearance)
        strengths *= np.exp(-offsets.mean(axis=1) / OFFSET_SCALE)
        strengths += ROW_BONUS * (min(occupancy * length, 3) - 1)
        strengths -= 0.4 * max(0.7 - occupancy, 0)
        # From above, the line in front of a single place is the edge of its mat.
        plausibility = max(layout.lowness, np.interp(length, (2, 2.5), (0, 1)))
        confidence = np.interp(strengths.max(), (MIN_STRENGTH, FULL_STRENGTH), (0, plausibility))
        confidence *= min(layout.count / 9, 1)
        creases.append(
            Crease(
                ends=lines[strengths.argmax()],
                confidence=float(confidence),
                strength=strengths.max(),
            )
        )

    # Two creases meet in a corner, or else the weaker is some other line.
    kept: list[Crease] = []
    for crease in sorted(creases, key=lambda crease: -crease.strength):
        normal = _normal(crease.ends / layout.plate_size)
        cosines = [normal @ _normal(other.ends / layout.plate_size) for other in kept]
        if crease.confidence > 0 and max(cosines, default=0) < _MAX_CORNER_COSINE:
            kept.append(crease)
    return kept


def _front_rows(hull: Floats) -> list[Floats]:
    """The long edges, each (2, 2), of a hull in plates that face down the photo."""
    corners = cv2.approxPolyDP(hull.astype(np.float32), _ROW_TOLERANCE, closed=True)[:, 0]
    return [
        row
        for row in np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)
        if np.linalg.norm(row[1] - row[0]) >= MIN_ROW_LENGTH and _normal(row)[1] >= _MIN_DESCENT
    ]


def _occupancy(row: Floats, footprints: Floats) -> float:
    """The share of a row's length along which flat objects lie. Both are in plates."""
    step = row[1] - row[0]
    depths = (row[0] - footprints) @ _normal(row)
    fractions = ((footprints - row[0]) @ step / (step @ step))[depths.min(axis=1) < _ROW_REACH]
    margin = 0.15 / np.linalg.norm(step)
    places = np.linspace(0, 1, 32)[:, None]
    is_taken = (places > fractions.min(axis=1) - margin) & (places < fractions.max(axis=1) + margin)
    return float(is_taken.any(axis=1).mean())


def _line_strengths(
    lines: Floats, chances: Floats, layout: Layout, brightness: Floats, appearance: Appearance
) -> Floats:
    """How much each line (n, 2, 2) looks like a crease where no object covers it, from 0 to 1."""
    points = lines[:, :1] + _ALONG[:, None] * (lines[:, 1:] - lines[:, :1])
    normals = _normal(lines)[:, None]
    is_inside = ((points > 0) & (points < np.array(brightness.shape[::-1]) - 2)).all(axis=-1)
    on_top = is_inside * (2 * sample_map(chances, points - _STEP_REACH * normals) - 1).clip(0)
    weights = on_top * (1 - sample_map(layout.covered, points - normals))
    weights /= np.maximum(weights.sum(axis=1), 0.6 * on_top.sum(axis=1) + 5)[:, None]

    before = sample_map(brightness, points - _STEP_REACH * normals)
    after = sample_map(brightness, points + _STEP_REACH * normals)
    darkening = (np.tanh((before - after) / FULL_STEP) * weights).sum(axis=1)
    steps = np.maximum(darkening, -BRIGHTER_SHARE * darkening)

    edges = sample_map(appearance.edges, (points + 0.5) * FINE_SCALE - 0.5)
    x, y = normals[..., 0], normals[..., 1]
    along = edges[..., 0] * (x * x - y * y) + edges[..., 1] * (2 * x * y)
    return np.asarray(0.6 * steps + 0.6 * (along.clip(0) * weights).sum(axis=1))


def _normal(lines: Floats) -> Floats:
    """The outward unit normals (..., 2) of a hull's edges (..., 2, 2)."""
    normals = (lines[..., 1, ::-1] - lines[..., 0, ::-1]) * [1, -1]
    return np.asarray(normals / np.linalg.norm(normals, axis=-1, keepdims=True))
