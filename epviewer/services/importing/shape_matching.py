"""Recognising a project's shapes in a file of labels, whose format may have simplified them."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import shapely

from epviewer.formats.common.edge_cutting import (
    clipped_outlines,
    crosses_edge,
    stand_in_box,
)
from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.records.labels import Shape, ShapeKind

# Pixels by which a point may differ from the one that was written, and be the same point.
MIN_TOLERANCE = 0.11  # a box's corner and its side may each be rounded to one decimal
RELATIVE_TOLERANCE = 1e-4  # of the photo's side, for YOLO's coordinates at four decimals
MAX_TOLERANCE = 0.5
NEARLY_WHOLE = 0.02  # coordinates this near to whole numbers were rounded to them
INTEGER_TOLERANCE = 1 - NEARLY_WHOLE  # tools round up, down or to the nearest
ELLIPSE_TOLERANCE = 0.002  # of its size, since tools put the vertices of a rim in other places
MAX_COMPARISONS = 10**8  # of one outline's vertices with another's


class ShapeMatcher:
    """Pairs our shapes with theirs, one to one. Each way of pairing takes what is still unpaired.

    Shapes go by their index in `ours` and in `theirs`.
    """

    def __init__(self, ours: Sequence[Shape], theirs: Sequence[Shape], frame: Frame) -> None:
        self.ours = ours
        self.theirs = theirs
        self.pairs: dict[int, int] = {}  # from their index to ours
        self._frame = frame
        self._taken: set[int] = set()

    @property
    def unmatched_ours(self) -> list[int]:
        return [index for index in range(len(self.ours)) if index not in self._taken]

    @property
    def unmatched_theirs(self) -> list[int]:
        return [index for index in range(len(self.theirs)) if index not in self.pairs]

    def match_by(self, key: Callable[[Shape], Hashable]) -> None:
        """Pair shapes for which a function gives the same, in their order."""
        if self.unmatched_ours and self.unmatched_theirs:
            self.match_by_key(list(map(key, self.ours)), list(map(key, self.theirs)))

    def match_by_key(self, our_keys: Sequence[Hashable], their_keys: Sequence[Hashable]) -> None:
        """Pair shapes whose keys are equal, in their order."""
        ours_by_key = defaultdict[Hashable, deque[int]](deque)
        for our_index in self.unmatched_ours:
            ours_by_key[our_keys[our_index]].append(our_index)
        for their_index in self.unmatched_theirs:
            if candidates := ours_by_key.get(their_keys[their_index]):
                self._pair(candidates.popleft(), their_index)

    def match_by_geometry(self, allowed: Callable[[Shape, Shape], bool]) -> None:
        """Pair shapes that nobody has moved or reshaped."""
        self.match_by(lambda shape: (shape.label, shape.kind, shape.parts))

        def fits(ours: Shape, theirs: Shape, overlap: float) -> bool:
            return allowed(ours, theirs) and same_geometry(ours, theirs, self._frame)

        self.match_by_overlap(fits)

    def match_by_overlap(self, fits: Callable[[Shape, Shape, float], bool]) -> None:
        """Pair neighbours that `fits` accepts, given the IoU of their boxes, the highest first."""
        for overlap, our_index, their_index in self._neighbours():
            is_free = our_index not in self._taken and their_index not in self.pairs
            if is_free and fits(self.ours[our_index], self.theirs[their_index], overlap):
                self._pair(our_index, their_index)

    def _pair(self, our_index: int, their_index: int) -> None:
        self.pairs[their_index] = our_index
        self._taken.add(our_index)

    def _neighbours(self) -> Iterable[tuple[float, int, int]]:
        """The IoU, our index and theirs for unpaired shapes whose boxes meet, the highest first."""
        ours_left = np.array(self.unmatched_ours)
        theirs_left = np.array(self.unmatched_theirs)
        if not (len(ours_left) and len(theirs_left)):
            return []
        margin = np.array([-1, -1, 1, 1])  # so that points and level lines have an area too
        our_boxes = np.array([self.ours[index].box for index in ours_left]) + margin
        their_boxes = np.array([self.theirs[index].box for index in theirs_left]) + margin
        tree = shapely.STRtree(shapely.box(*our_boxes.T))
        their_rows, our_rows = tree.query(shapely.box(*their_boxes.T))
        overlaps = boxes.iou(our_boxes[our_rows], their_boxes[their_rows])
        order = np.argsort(-overlaps, kind="stable")
        return zip(
            overlaps[order].tolist(),
            ours_left[our_rows[order]].tolist(),
            theirs_left[their_rows[order]].tolist(),
            strict=True,
        )


def same_label(ours: Shape, theirs: Shape) -> bool:
    return ours.label == theirs.label


def any_label(ours: Shape, theirs: Shape) -> bool:
    return True


def rejoin_parts(ours: Sequence[Shape], theirs: Sequence[Shape], frame: Frame) -> list[Shape]:
    """`theirs`, but with the parts of each of our shapes as one shape, where a tool parted them."""
    multipart_indices = [index for index, shape in enumerate(ours) if len(shape.parts) > 1]
    shape_of_part = [index for index in multipart_indices for _ in ours[index].parts]
    parts = [
        replace(ours[index], parts=(part,), original={})
        for index in multipart_indices
        for part in ours[index].parts
    ]
    matcher = ShapeMatcher(parts, theirs, frame)
    matcher.match_by_geometry(any_label)
    groups = defaultdict[tuple[int, str], list[int]](list)
    for their_index, part_index in sorted(matcher.pairs.items(), key=lambda pair: pair[1]):
        groups[shape_of_part[part_index], theirs[their_index].label].append(their_index)

    joined = dict(enumerate(theirs))
    for first, *others in groups.values():
        if others:
            pieces = [theirs[first], *(joined.pop(index) for index in others)]
            outlines = [outline for piece in pieces for outline in piece.outlines]
            kind = ShapeKind.POLYGON if theirs[first].is_closed else theirs[first].kind
            joined[first] = replace(theirs[first].with_parts(outlines), kind=kind)
    return list(joined.values())


def same_geometry(ours: Shape, theirs: Shape, frame: Frame) -> bool:
    """Whether `theirs` is `ours` as some format holds it: rounded, cut at the edge, or as a box."""
    if ours.kind is theirs.kind and ours.parts == theirs.parts:
        return True
    their_points = np.vstack(theirs.outlines)
    tolerance = _tolerance_of(their_points, frame)
    if ShapeKind.ELLIPSE in (ours.kind, theirs.kind):
        tolerance += ELLIPSE_TOLERANCE * float(boxes.longest_side(ours.extent))

    if is_rectangle(theirs):
        return any(is_near(box, theirs.extent, tolerance) for box in _boxes_of(ours, frame))
    if is_near(np.vstack(ours.outlines), their_points, tolerance):
        return True
    if not (ours.is_closed and theirs.is_closed):
        return False
    return _same_area(ours, theirs, frame, tolerance)


def same_box(ours: Floats, theirs: Floats, frame: Frame) -> bool:
    """Whether a box that a file states is ours, but for rounding."""
    return is_near(ours, theirs, _tolerance_of(theirs, frame))


def is_near(ours: Floats, theirs: Floats, tolerance: float) -> bool:
    """Whether two arrays of coordinates have one shape, and agree within so many pixels."""
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).max() <= tolerance)


def is_rectangle(shape: Shape) -> bool:
    """Whether it is a box, or a polygon that stands in for one."""
    if shape.kind is not ShapeKind.POLYGON or len(shape.parts) > 1:
        return shape.kind is ShapeKind.BOX
    if len(shape.parts[0]) > 5:  # with its first corner repeated
        return False
    corners = boxes.corners(shape.extent).tolist()
    return set(shape.parts[0]) == set(map(tuple, corners))


def _tolerance_of(coordinates: Floats, frame: Frame) -> float:
    """Pixels by which a format's rounding may have moved these coordinates."""
    if np.abs(coordinates - coordinates.round()).max() <= NEARLY_WHOLE:
        return INTEGER_TOLERANCE
    return float(np.clip(RELATIVE_TOLERANCE * frame.long_side, MIN_TOLERANCE, MAX_TOLERANCE))


def _boxes_of(shape: Shape, frame: Frame) -> list[Floats]:
    """The boxes that a format may have written for a shape."""
    candidates = [shape.box, shape.extent, boxes.intersection(shape.extent, frame.pixel_box)]
    if not shape.is_closed:
        candidates.append(stand_in_box(shape, frame))
    elif crosses_edge(shape.extent, frame) and (outlines := clipped_outlines(shape, frame)):
        candidates.append(boxes.bounding_box(np.vstack(outlines)))
    return candidates


def _same_area(ours: Shape, theirs: Shape, frame: Frame, tolerance: float) -> bool:
    """Whether two shapes cover the same part of the photo, whichever vertex each starts from."""
    if any(map(polygons.is_tangled, (*ours.outlines, *theirs.outlines))):  # too slow to fill
        box = frame.pixel_box
        clipped = [part for outline in ours.outlines for part in polygons.clip_to_box(outline, box)]
        return bool(clipped) and is_near(np.vstack(clipped), np.vstack(theirs.outlines), tolerance)
    our_vertices = sum(map(len, ours.outlines))
    their_vertices = sum(map(len, theirs.outlines))
    if our_vertices * their_vertices > MAX_COMPARISONS:
        return False
    photo = shapely.box(*frame.pixel_box.tolist())
    our_area = polygons.union(ours.outlines).intersection(photo)
    their_area = polygons.union(theirs.outlines).intersection(photo)
    diagonal_tolerance = tolerance * np.sqrt(2)
    return bool(shapely.hausdorff_distance(our_area, their_area) <= diagonal_tolerance)
