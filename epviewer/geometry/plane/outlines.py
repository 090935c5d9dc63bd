"""Measuring outlines: the axis of an object, and the edges of a table's top."""

from typing import NamedTuple

import cv2
import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.evidence import SeenTop
from epviewer.geometry.plane.model import to_image_points
from epviewer.geometry.plane.rims import Rim
from epviewer.geometry.plane.segments import Segments

_MIN_ELONGATION = 1.25  # of an outline whose long axis means something
_AXIS_STATIONS = np.linspace(0.08, 0.92, 15)  # along an axis, where the outline is cut across
_OUTLINE_SPREAD = 0.001  # of a point of an outline, in lengths of the photo's longer side
_LOPSIDEDNESS_FACTOR = 5  # from the scatter of an outline's middles to the error at its axis's end

_MIN_EDGE_LENGTH = 0.06  # of the photo's longer side
_MIN_LENGTH_AMONG_CHORDS = 0.25
_EDGE_SPREAD = np.radians(1)
_EDGE_END_SPREAD = 0.005
_MIN_ROUND_VERTICES = 7
_MAX_ROUND_SCATTER = 0.02  # of a round top's vertices and sides about its ellipse, in radii
_MIN_ROUND_ARC = 0.45  # of the whole rim
_ROUND_SPREAD = 0.03  # of the ratio of the axes, if the whole rim is seen


class Axis(NamedTuple):
    ends: Floats  # two image points
    spread: float  # of its direction, in radians


def symmetry_axis(outline: Floats, frame: Frame) -> Axis | None:
    """The long axis of a glass, a bottle or a fork, from its outline in pixels, if it has one.

    A handle, or something in front, makes the outline lopsided, and so the axis less sure.
    """
    moments = cv2.moments(outline.astype(np.float32))
    mean_moment = moments["mu20"] + moments["mu02"]
    stretch = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    if mean_moment + abs(stretch) <= _MIN_ELONGATION**2 * (mean_moment - abs(stretch)):
        return None
    direction = np.exp(0.5j * np.angle(stretch))
    points = to_image_points(outline, frame) / direction  # the axis now runs along x
    length = np.ptp(points.real)
    stations = points.real.min() + length * _AXIS_STATIONS

    following = np.roll(points, -1)
    is_cut = (points.real < stations[:, None]) != (following.real < stations[:, None])
    if not is_cut.any(axis=1).all():
        return None
    sides = following - points
    slopes = sides.imag / np.where(sides.real == 0, 1, sides.real)
    cuts = points.imag + slopes * (stations[:, None] - points.real)
    left = cuts.min(axis=1, where=is_cut, initial=np.inf)
    right = cuts.max(axis=1, where=is_cut, initial=-np.inf)
    middles = (left + right) / 2

    offsets = stations - stations.mean()
    slope = (offsets @ middles) / (offsets @ offsets)
    midline = stations + 1j * (middles.mean() + slope * offsets)
    scatter = np.std(middles - midline.imag)
    end_spread = np.hypot(_OUTLINE_SPREAD, _LOPSIDEDNESS_FACTOR * scatter)
    return Axis(ends=midline[[0, -1]] * direction, spread=float(end_spread / length))


def straight_edges(top: SeenTop, frame: Frame) -> Segments:
    """The top's real edges that are long enough to have a direction, longest first."""
    vertices = to_image_points(top.outline, frame)
    ends = np.column_stack([vertices, np.roll(vertices, -1)])
    lengths = np.abs(ends[:, 1] - ends[:, 0])
    min_length = _MIN_LENGTH_AMONG_CHORDS if _is_curved(top) else _MIN_EDGE_LENGTH
    order = np.argsort(-lengths, kind="stable")
    used = order[(top.is_real_edge & (lengths >= min_length))[order]]
    return Segments(
        ends=ends[used],
        spreads=np.hypot(_EDGE_SPREAD, _EDGE_END_SPREAD / lengths[used]),
        weights=np.ones(len(used)),
    )


def _is_curved(top: SeenTop) -> bool:
    """Whether the top has more real edges than a rectangle with a blunt corner or two."""
    return bool(top.is_real_edge.sum() >= _MIN_ROUND_VERTICES)


def round_edge(top: SeenTop) -> Rim | None:
    """The ellipse along the top's real edges, if they follow one far enough to fix it."""
    if not _is_curved(top):
        return None
    starts = top.outline[top.is_real_edge]
    ends = np.roll(top.outline, -1, axis=0)[top.is_real_edge]
    try:
        ellipse = Ellipse.fit(np.vstack([starts, ends]))
    except ValueError:
        return None
    if not ellipse.minor > 0:
        return None
    to_circle = np.linalg.inv(ellipse.from_unit_circle)
    chords = (np.array([starts, ends]) @ to_circle[:2, :2].T + to_circle[:2, 2]) @ [1, 1j]
    scatter = np.std(np.abs([*chords, chords.mean(axis=0)]))
    arc = np.abs(np.angle(chords[1] / chords[0])).sum() / (2 * np.pi)
    if not (scatter <= _MAX_ROUND_SCATTER and arc >= _MIN_ROUND_ARC):
        return None
    return Rim(ellipse, spread=float(_ROUND_SPREAD / arc**2))
