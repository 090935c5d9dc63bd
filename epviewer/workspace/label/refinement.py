"""What one more click adds to an outline, or takes away from it.

The segmenter answers each prompt with a whole new mask, whose edge differs everywhere. Only the
piece of the difference that was clicked is used, so the rest of the outline stays as it is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.deferred import reshaping, shapely
from epviewer.records.labels import Point, Points, as_points
from epviewer.records.prompts import SegmenterPrompt

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

ANCHOR_COUNT = 2  # points that stand for the outline in a prompt
ANCHOR_CANDIDATES = 24  # along each side of a grid over its box
MIN_ANCHOR_DEPTH = 0.5  # of the deepest candidate's distance from the edge
BOX_MARGIN = 0.1  # of its longer side: a click this near a box counts as in it
SLIVER_WIDTH = 0.08  # of the outline's thickness: a narrower difference is only its edge's jitter
MAX_GAIN = 3.0  # times the outline's area, that one click may add
MIN_REMAINDER = 0.02  # of the outline's area, that one click must leave

SegmentFunction = Callable[[SegmenterPrompt], list[Floats]]


@dataclass(frozen=True)
class Correction:
    """A click that says whether a point belongs to a shape."""

    point: Point
    adds: bool
    reach: float  # how far from the point it still counts, in pixels


def find_patch(
    segment: SegmentFunction, area: BaseGeometry, correction: Correction, clicks: SegmenterPrompt
) -> BaseGeometry | None:
    """The area to add or to take away, if the segmenter finds any.

    `clicks` has all that this shape has had, with the correction.
    """
    for difference in _differences(segment, area, correction, clicks):
        patch = _clicked_piece(difference, correction, SLIVER_WIDTH * reshaping.thickness(area))
        max_area = (MAX_GAIN if correction.adds else 1 - MIN_REMAINDER) * area.area
        if patch and patch.area <= max_area:
            return patch
    return None


def _differences(
    segment: SegmentFunction, area: BaseGeometry, correction: Correction, clicks: SegmenterPrompt
) -> Iterator[BaseGeometry]:
    """What the click may mean, the likelier first. Each costs one prompt."""
    click = np.array(correction.point)
    earlier = tuple(point for point in clicks.positive_points if point != correction.point)
    anchors = earlier or _anchors(area, click)
    clicked = (correction.point,)
    if correction.adds:
        prompts = [SegmenterPrompt(anchors + clicked, clicks.negative_points)]
        prompts.append(SegmenterPrompt(clicked))
    else:
        prompts = [SegmenterPrompt(anchors, clicks.negative_points)]
    # A box holds the segmenter to this object, far better than points do. But it would cut short
    # a part that is added beyond it.
    box = np.ravel(clicks.box) if clicks.box else np.array(area.bounds)
    margin = BOX_MARGIN * float(boxes.longest_side(box))
    if boxes.contains(box, np.tile(click, 2), margin):
        corners = boxes.bounding_box(np.vstack([box.reshape(2, 2), click])).reshape(2, 2)
        prompts.insert(0, replace(clicks, box=as_points(corners)))
    for prompt in prompts:
        mask = polygons.union(segment(prompt))
        yield mask.difference(area) if correction.adds else area.difference(mask)
    if not correction.adds:  # the click may be on a neighbour that the outline takes in
        yield area.intersection(polygons.union(segment(SegmenterPrompt(clicked, anchors))))


def _anchors(area: BaseGeometry, click: Floats) -> Points:
    """Points that lie well inside an area, far from the click and from one another."""
    steps = (np.arange(ANCHOR_CANDIDATES) + 0.5) / ANCHOR_CANDIDATES
    box = np.array(area.bounds)
    grid = box[:2] + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * boxes.sides(box)
    inside = grid[shapely.contains_xy(area, grid[:, 0], grid[:, 1])]
    candidates = np.vstack([inside, shapely.get_coordinates(area.representative_point())])
    depths = shapely.distance(shapely.points(candidates), area.boundary)
    candidates = candidates[depths >= MIN_ANCHOR_DEPTH * depths.max()]
    chosen = [click]
    for _ in range(ANCHOR_COUNT):
        distances = np.linalg.norm(candidates[:, None] - np.array(chosen), axis=-1).min(axis=1)
        chosen.append(candidates[distances.argmax()])
    return as_points(np.array(chosen[1:]))


def _clicked_piece(
    difference: BaseGeometry, correction: Correction, sliver_width: float
) -> BaseGeometry | None:
    """The piece of a difference that is at the click, without the slivers that lead off it."""
    click = shapely.Point(correction.point)
    cores = reshaping.pieces_of(difference.buffer(-sliver_width / 2))
    nearest = min(cores, key=click.distance, default=None)
    if nearest is None or click.distance(nearest) > correction.reach + sliver_width:
        return None
    # Grown by more than it shrank, so that it gets its corners back and meets the outline.
    grown = nearest.buffer(1.5 * sliver_width, quad_segs=1).simplify(sliver_width / 4)
    seam = sliver_width / 100  # by which it overlaps its neighbour, against rounding
    return (
        grown.intersection(difference)
        .buffer(seam, join_style="mitre", mitre_limit=2)
        .simplify(seam / 2)
    )
