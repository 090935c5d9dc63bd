"""A careful user, who knows what is in a photo, but not what a tool is going to do.

The rules are at the top of labelling_actions.py.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely
from labelling_hands import Hands
from pycocotools import mask as masks

from epviewer.geometry import boxes, reshaping
from epviewer.records.labels import Shape, ShapeKind
from epviewer.workspace.label import repairs

RELATED_OVERLAP = 0.3  # from which a shape is seen as an attempt at an object
IGNORED_OVERLAP = 0.5  # of boxes, from which a draft is of an object that the truth ignores
MAX_CORRECTIONS = 1  # clicks that add or take away, before the user traces
MIN_CORRECTED_OVERLAP = 0.55  # a worse outline is not worth a correction
BOX_ERROR = 2.0  # pixels of the screen: the standard deviation of a dragged corner
TRACE_ERROR = 1.5  # the same, of a hand that follows an edge
TRACE_WOBBLE = 12  # pixels of the screen along an edge, over which that error changes
MIN_TRACED_WIDTH = 14  # pixels of the screen; the user zooms in on anything thinner
MAX_ZOOM = 6
POLYGON_KEYS = 3  # P, Enter, and Esc to go on checking
POLYGON_MARGIN = 0.1  # of overlap, by which clicked vertices do better than is asked
JOIN_ACTIONS = 3  # V, Shift+click and J, for each further part
MIN_PAINTED_SHARE = 0.03  # of a mask: a smaller part of it is a speck, which nobody paints
UPSAMPLING = 4


@dataclass(eq=False)
class TrueObject:
    """A labelled object. A plate has only a box."""

    label: str
    box: np.ndarray
    mask: dict | None  # run-length encoded

    @cached_property
    def area(self):
        if self.mask is None:  # an upright ellipse, for the user to aim at
            unit_disc = shapely.Point(0, 0).buffer(0.5)
            centre = boxes.centres(self.box)
            return shapely.transform(unit_disc, lambda xy: xy * boxes.sides(self.box) + centre)
        return area_of_mask(masks.decode(self.mask))

    def overlap(self, shape: Shape, frame) -> float:
        box = boxes.intersection(shape.extent, np.array([0, 0, frame.width, frame.height]))
        box_overlap = float(boxes.iou(box, self.box))
        if self.mask is None or not box_overlap:
            return box_overlap
        parts = [outline.ravel().tolist() for outline in shape.outlines]
        encoded = masks.merge(masks.frPyObjects(parts, frame.height, frame.width))
        return float(masks.iou([encoded], [self.mask], [0])[0, 0])


def area_of_mask(mask):
    large = np.ascontiguousarray(mask, np.uint8).repeat(UPSAMPLING, 0).repeat(UPSAMPLING, 1)
    contours, _ = cv2.findContours(large, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    parts = [shapely.Polygon((contour[:, 0] + 0.5) / UPSAMPLING) for contour in contours]
    return shapely.union_all(shapely.make_valid(parts)).simplify(0.6)


def deepest_point(area) -> np.ndarray:
    circle = shapely.maximum_inscribed_circle(reshaping.pieces_of(area)[0], 0.5)
    return shapely.get_coordinates(circle)[0]


def drag_box(hands: Hands, rng, purpose: str, box) -> None:
    hands.drag(purpose, box.reshape(2, 2) + rng.normal(0, BOX_ERROR / hands.scale, (2, 2)))


def trace(hands: Hands, rng, purpose: str, piece) -> None:
    """Go once round a polygon, with an unsteady hand."""
    ring = piece.exterior
    places = np.arange(0, ring.length, 2 / hands.scale)
    knots = np.arange(0, ring.length + 1, TRACE_WOBBLE / hands.scale)
    errors = rng.normal(0, TRACE_ERROR / hands.scale, (2, len(knots)))
    wobble = np.column_stack([np.interp(places, knots, error) for error in errors])
    hands.drag(purpose, shapely.get_coordinates(ring.interpolate(places)) + wobble)


def polygon_actions(area, ready_overlap: float) -> int:
    """The clicks and keys that an outline takes vertex by vertex."""
    wanted = min(ready_overlap + POLYGON_MARGIN, 0.95)
    for tolerance in reshaping.thickness(area) * 0.8 ** np.arange(30):
        simpler = area.simplify(tolerance)
        if reshaping.overlap(simpler, area) >= wanted:
            break
    parts = reshaping.outlines_of(simpler)
    return sum(map(len, parts)) + POLYGON_KEYS + JOIN_ACTIONS * (len(parts) - 1)


class ObjectChecker:
    """Brings one photo's shapes into line with its objects."""

    def __init__(self, hands: Hands, objects, ignored_boxes, ready_overlap: float, rng) -> None:
        self.hands = hands
        self.objects = sorted(objects, key=lambda true: -true.area.area)
        self.ignored_boxes = np.reshape(ignored_boxes, (-1, 4))
        self.ready_overlap = ready_overlap
        self.rng = rng
        self.frame = hands.editor.loaded_photo.photo.frame
        self.settled: dict[TrueObject, str] = {}  # the id of each object's shape
        self.outcomes: dict[TrueObject, str] = {}  # what it took
        self.polygon_surplus = 0  # further actions, had each trace been clicked instead

    def run(self, is_too_small) -> None:
        for true in self.objects:
            self._settle_if_ready(true, "ready")
        for _ in range(2):  # a repair may have replaced a neighbour's shape
            for true in self.objects:
                if not self._is_still_settled(true):
                    self._repair(true)
        for shape in self._free_shapes():
            is_ignored = (boxes.iou(self.ignored_boxes, shape.box) >= IGNORED_OVERLAP).any()
            if not (shape.draft and (is_ignored or is_too_small(shape))):
                self.hands.remove(shape)

    def _is_still_settled(self, true: TrueObject) -> bool:
        shapes = self.hands.editor.photo_labels.shapes
        shape = next((shape for shape in shapes if shape.id == self.settled.get(true)), None)
        if shape and (
            self.outcomes[true] == "given up"
            or true.overlap(shape, self.frame) >= self.ready_overlap
        ):
            return True
        self.settled.pop(true, None)
        return False

    def _free_shapes(self) -> list[Shape]:
        return [
            shape
            for shape in self.hands.editor.photo_labels.shapes
            if shape.label != "table" and shape.id not in self.settled.values()
        ]

    def _best(self, true: TrueObject) -> tuple[Shape | None, float]:
        rated = [(shape, true.overlap(shape, self.frame)) for shape in self._free_shapes()]
        shape, overlap = max(rated, key=lambda pair: pair[1], default=(None, 0.0))
        return (shape, overlap) if overlap >= RELATED_OVERLAP else (None, 0.0)

    def _settle_if_ready(self, true: TrueObject, outcome: str) -> bool:
        shape, overlap = self._best(true)
        is_ready = shape and overlap >= self.ready_overlap and shape.kind is not ShapeKind.BOX
        if shape and (is_ready or outcome == "given up"):
            self.hands.relabel(shape, true.label)
            self.settled[true] = shape.id
            self.outcomes[true] = outcome
        return true in self.settled

    def _repair(self, true: TrueObject) -> None:
        if self._settle_if_ready(true, "ready"):
            return
        drag_box(self.hands, self.rng, "box", true.box)
        if self._settle_if_ready(true, "box"):
            return
        for _ in range(MAX_CORRECTIONS):
            self._correct(true)
            if self._settle_if_ready(true, "correction"):
                return
        self._trace(true)
        if not self._settle_if_ready(true, "trace"):
            self.outcomes[true] = "given up"
            self._settle_if_ready(true, "given up")

    def _correct(self, true: TrueObject) -> None:
        """Click in the middle of the largest error, or ask for a plate's rim."""
        hands = self.hands
        shape, overlap = self._best(true)
        if not shape or overlap < MIN_CORRECTED_OVERLAP:
            return
        if true.mask is None:
            if shape.kind is ShapeKind.POLYGON:
                hands.select(shape)
                hands.key("ellipse", lambda: repairs.fit_ellipses(hands.editor))
            return
        area = repairs.area_of(shape)
        errors = [*reshaping.pieces_of(true.area - area), *reshaping.pieces_of(area - true.area)]
        point = deepest_point(max(errors, key=lambda e: e.area * reshaping.thickness(e)))
        hands.select(shape)
        if shapely.contains_xy(area, *point):
            hands.right_click("correction", point)
        else:
            hands.click("correction", point, shift_held=True)

    def _trace(self, true: TrueObject) -> None:
        hands = self.hands
        width = reshaping.thickness(true.area) * hands.scale
        if width < MIN_TRACED_WIDTH:
            hands.zoom = min(MIN_TRACED_WIDTH / width, MAX_ZOOM)
            hands.counts["zoom"] += 2  # in, and out again
        largest, *others = reshaping.pieces_of(true.area)
        trace(hands, self.rng, "trace", largest)
        self.polygon_surplus += polygon_actions(true.area, self.ready_overlap) - 1
        for piece in others:
            shape, overlap = self._best(true)
            is_speck = piece.area < MIN_PAINTED_SHARE * true.area.area
            if shape and overlap < self.ready_overlap and not is_speck:
                hands.select(shape)
                self._paint(piece)
        hands.zoom = 1.0

    def _paint(self, piece) -> None:
        """Brush a further part onto the selected shape, in one stroke inside its edge."""
        hands = self.hands
        radius = hands.tools.brush_size.radius_at(hands.pointer_at((0, 0)))
        core = reshaping.pieces_of(piece.buffer(-min(radius, reshaping.thickness(piece) / 3)))
        hands.drag("brush", shapely.get_coordinates(core[0].exterior), shift_held=True)
