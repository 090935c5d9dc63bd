"""The segmenter's masks and the photo's colours on a window's grid. Neither depends on objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats, Ints, Pixels
from epviewer.geometry.edges import edges_of, lengths_of
from epviewer.inference.table_top.window import Window, blur_map
from epviewer.records.masks import MaskReading, PromptReadings

FINE_SCALE = 2  # pixels to a cell, at which edges are measured
_LIGHTNESS_BINS = 8
_TINT_BINS = 12  # on each of the a and b axes of Lab
_TINT_STEP = 7
COLOUR_COUNT = _LIGHTNESS_BINS * _TINT_BINS**2
_SCORE_FLOOR = 0.2
_MAX_LOGIT = 2  # so that a speck, however confident, is outvoted by the cells around it
_MIN_PART_SHARE = 0.03  # of a mask's largest part
_MAX_PLUMB_SLOPE = 0.27  # 15 degrees
_DARKNESS = 20  # added to the lightness, of 255, so that noise in the dark stays small
_HALF_CONTRAST = 2.5  # levels of 255 to a pixel, at which an edge has half of its full strength


@dataclass(frozen=True, eq=False)
class Surfaces:
    """Every mask that the segmenter offered for a table, cleared of specks."""

    masks: Floats  # (n, rows, columns) of 0 and 1
    hulls: Floats  # the same for their convex hulls, which take in what stands on a surface
    hull_vertices: list[Floats]  # each (k, 2), on the grid
    # (n,): the share of a hull's left and right sides that is plumb, as legs and drapes are
    plumb_shares: Floats
    scores: Floats  # (n,): the segmenter's own
    areas: Floats  # (n,): in cells, with whatever lies beyond the window

    @property
    def confidences(self) -> Floats:
        """The scores with a floor: the segmenter often doubts a good mask of a whole table."""
        return self.scores + _SCORE_FLOOR


@dataclass(frozen=True, eq=False)
class Appearance:
    """What the photo's pixels show in a window."""

    colours: Ints  # (rows, columns): each cell's bin, below COLOUR_COUNT
    brightness: Floats  # (rows, columns): the logarithm of the lightness
    # (fine rows, fine columns, 2): the strength of the edge there, from 0 to 1, times the cosine
    # and the sine of twice its normal's angle
    edges: Floats
    segments: Floats  # (n, 2, 2): straight edges on the grid, the longest first
    top_odds: Floats  # (rows, columns): the probe's log odds that a cell is on some top


def gather_surfaces(readings: Sequence[PromptReadings], window: Window) -> Surfaces:
    """Each alternative of each of the readings, if it has any area in the window."""
    masks = []
    hulls = []
    hull_vertices = []
    scores = []
    areas = []
    for prompt_readings in readings:
        for reading in prompt_readings.alternatives:
            logits = reading.resample(window.box, window.columns, window.rows)
            mask = cv2.blur(logits.clip(-_MAX_LOGIT, _MAX_LOGIT), (3, 3)) > 0
            vertices = main_hull(mask)
            if vertices is None:
                continue
            hull = np.zeros(window.shape, np.uint8)
            cv2.fillConvexPoly(hull, vertices.astype(np.int32), 1)
            masks.append(mask & hull)
            hulls.append(hull)
            hull_vertices.append(vertices)
            scores.append(reading.score)
            area = (reading.logits > 0).mean() * boxes.area(reading.region)
            areas.append(max(area / window.cell_size.prod(), mask.sum()))
    return Surfaces(
        masks=np.array(masks, np.float32).reshape(-1, *window.shape),
        hulls=np.array(hulls, np.float32).reshape(-1, *window.shape),
        hull_vertices=hull_vertices,
        plumb_shares=np.array([_plumb_share(hull, window) for hull in hull_vertices], np.float32),
        scores=np.array(scores, np.float32),
        areas=np.array(areas, np.float32),
    )


def main_hull(mask: Bools) -> Floats | None:
    """The convex hull (k, 2) of a mask's larger parts. None if it has no area."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array([cv2.contourArea(contour) for contour in contours])
    if not areas.any():
        return None
    kept = np.flatnonzero(areas > _MIN_PART_SHARE * areas.max()).tolist()
    parts = [contours[index] for index in kept]
    return np.asarray(cv2.convexHull(np.vstack(parts))[:, 0], float)


def straightened_edges(polygon: Floats, tolerance: float) -> Floats:
    """The edges of a polygon with fewer vertices, which keeps within the tolerance of this one."""
    corners = cv2.approxPolyDP(polygon.astype(np.float32), tolerance, closed=True)[:, 0]
    return edges_of(corners.astype(float))


def _plumb_share(hull: Floats, window: Window) -> float:
    ends = np.roll(hull, -1, axis=0)
    across, down = np.abs(ends - hull).T
    middles = (hull[:, 0] + ends[:, 0]) / 2
    drops = down * ((middles > 1) & (middles < window.columns - 2))
    is_plumb = across < _MAX_PLUMB_SLOPE * down
    return float(drops[is_plumb].sum() / max(drops.sum(), down.sum() / 2, 1))


def edge_alignment(edges: Floats, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """How samples (..., 2) of `Appearance.edges` lie to lines with the unit normals x, y.

    Each edge's strength is multiplied by the cosine, and by the sine, of twice the angle between.
    """
    cosines = x * x - y * y
    sines = 2 * x * y
    return (
        edges[..., 0] * cosines + edges[..., 1] * sines,
        edges[..., 1] * cosines - edges[..., 0] * sines,
    )


def measure_appearance(pixels: Pixels, top_odds: MaskReading, window: Window) -> Appearance:
    """The colours and the edges of a photo of shape (height, width, 3), and the probe's reading."""
    lab = np.asarray(cv2.cvtColor(window.crop(pixels, FINE_SCALE), cv2.COLOR_RGB2LAB), np.uint8)
    coarse = cv2.resize(lab, window.shape[::-1], interpolation=cv2.INTER_AREA).astype(int)
    lightness = coarse[..., 0]
    tints = ((coarse[..., 1:] - 128) // _TINT_STEP + _TINT_BINS // 2 - 1).clip(0, _TINT_BINS - 1)
    colours = lightness * _LIGHTNESS_BINS // 256
    colours = (colours * _TINT_BINS + tints[..., 0]) * _TINT_BINS + tints[..., 1]
    return Appearance(
        colours=colours,
        brightness=blur_map(np.log(lightness + _DARKNESS).astype(np.float32), 0.8),
        edges=_edges(lab),
        segments=_segments(lab),
        top_odds=top_odds.resample(window.box, window.columns, window.rows),
    )


def _edges(lab: Pixels) -> Floats:
    # The structure tensor, summed over the three channels.
    smooth = blur_map(lab.astype(np.float32), 1.0)
    across = cv2.Sobel(smooth, cv2.CV_32F, 1, 0, scale=1 / 8)
    down = cv2.Sobel(smooth, cv2.CV_32F, 0, 1, scale=1 / 8)
    channel_weights = np.array([1, 2, 2], np.float32)
    cosines = (across**2 - down**2) @ channel_weights
    sines = (2 * across * down) @ channel_weights
    energy = np.hypot(cosines, sines) + 1e-6
    strength = np.sqrt(energy) / (np.sqrt(energy) + _HALF_CONTRAST)
    return np.dstack([cosines * strength / energy, sines * strength / energy])


def _segments(lab: Pixels) -> Floats:
    found = cv2.createLineSegmentDetector().detect(np.ascontiguousarray(lab[..., 0]))[0]
    segments = np.zeros((0, 2, 2)) if found is None else found.astype(float).reshape(-1, 2, 2)
    longest_first = np.argsort(-lengths_of(segments), kind="stable")
    return np.asarray((segments[longest_first] + 0.5) / FINE_SCALE - 0.5)
