"""A coarse search for the views in which most lines run along three perpendicular directions."""

from dataclasses import dataclass

import cv2
import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane import model
from epviewer.geometry.plane.model import PARAMETER_COUNT, TILT_X, TILT_Y
from epviewer.geometry.plane.segments import Segments

PITCHES = np.radians(np.arange(1, 98, 3))
_LEANS = np.radians([0, -2, 2, -4, 4, -7, 7, -10, 10, -14, 14, -19, 19])  # sideways
_LEAN_COST = 8  # in log likelihood, for a radian
_ANGLES = np.radians(np.arange(0, 180, 2.5))  # on the plane
_MAP_SIDE = 96
_BLUR = np.radians(1.3)  # added to each line's spread, since the grids are coarse
_DIRECTION_SHARE = 0.3  # of lines that run in one direction, against those that are strays


def tilts_at(pitches: Floats, leans: Floats) -> Floats:
    """TILT_X and TILT_Y, shape (..., 2), of cameras that look down and lean sideways."""
    upright = np.cos(leans)
    normal = np.sin(leans), upright * np.cos(pitches), upright * np.sin(pitches)
    return model.tilt_of(np.stack(np.broadcast_arrays(*normal), axis=-1))


@dataclass(frozen=True, eq=False)
class VotedViews:
    """For one focal length, the view that the lines like best at each of PITCHES."""

    tilts: Floats  # (pitches, 2)
    angles: Floats  # of the level lines, on the plane
    scores: Floats  # roughly the lines' log likelihood


class LineVotes:
    """Scores every vanishing point once, so that a view's score takes three look-ups."""

    def __init__(self, lines: Segments) -> None:
        self._views: dict[float, VotedViews] = {}
        # The map is the stereographic projection of the homogeneous points on a half sphere.
        steps = np.linspace(-1, 1, _MAP_SIDE, dtype=np.float32)
        x, y = np.meshgrid(steps, steps)
        points = np.stack([2 * x, 2 * y, 1 - x * x - y * y], axis=-1)
        spreads = np.hypot(lines.spreads, _BLUR).astype(np.float32)
        odds = (_DIRECTION_SHARE * lines.peaks * lines.spreads / spreads).astype(np.float32)
        closeness = 1 / (1 + (lines.misses(points) / spreads) ** 2 / 4)
        self._map = np.log1p(odds * closeness**2) @ lines.weights.astype(np.float32)

    def best_views(self, log_focal: float) -> VotedViews:
        if log_focal not in self._views:
            self._views[log_focal] = self._search(float(np.exp(log_focal)))
        return self._views[log_focal]

    def _search(self, focal: float) -> VotedViews:
        scores = self._look_up(_DIRECTIONS, focal).reshape(len(PITCHES), len(_LEANS), -1)
        upright = scores[..., 0]
        along, across = np.split(scores[..., 1:], 2, axis=-1)
        level = along + across
        totals = upright + level.max(axis=-1)
        best = np.arange(len(PITCHES)), (totals - _LEAN_COST * np.abs(_LEANS)).argmax(axis=1)
        return VotedViews(
            tilts=_TILTS[best], angles=_ANGLES[level[best].argmax(axis=-1)], scores=totals[best]
        )

    def _look_up(self, directions: Floats, focal: float) -> Floats:
        """The scores of directions (3, rows, columns) that point away from the camera."""
        x, y, depth = directions
        norms = np.sqrt(focal**2 + (1 - focal**2) * depth * depth)
        middle = (_MAP_SIDE - 1) / 2
        scale = middle * focal / (norms + depth)
        columns = x * scale + middle
        rows = y * scale + middle
        scores = cv2.remap(self._map, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return np.asarray(scores)


def _directions_of(tilts: Floats) -> Floats:
    """For each tilt the normal, and then the level directions: (3, tilts, 1 + angles)."""
    parameters = np.zeros((len(tilts), PARAMETER_COUNT))
    parameters[:, [TILT_X, TILT_Y]] = tilts
    level = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(len(_ANGLES))])
    directions = np.vstack([[0, 0, 1], level]) @ model.plane_axes(parameters)
    forwards = np.where(directions[..., 2:] < 0, -directions, directions)
    return np.ascontiguousarray(np.moveaxis(forwards, -1, 0), np.float32)


_TILTS = tilts_at(PITCHES[:, None], _LEANS)
_DIRECTIONS = _directions_of(_TILTS.reshape(-1, 2))
