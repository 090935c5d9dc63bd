"""Sorting a photo's evidence into terms, leaving out what cannot be measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane import line_terms, object_terms, outlines, view_terms
from epviewer.geometry.plane.evidence import CalibrationInput, SeenObject, SeenTop
from epviewer.geometry.plane.model import to_image_points
from epviewer.geometry.plane.plate_sizes import plate_size_terms
from epviewer.geometry.plane.rims import Rim, plate_rims, rim_term
from epviewer.geometry.plane.segments import Segments
from epviewer.geometry.plane.terms import Term, shared_weights

MAX_PLATES = 16
MAX_OTHER_OBJECTS = 30
MAX_AXES = 12
MIN_PROBABILITY = 0.25
MIN_LINES = 4
BORDER_MARGIN = 0.004  # of the longer side: a shape this near the photo's edge is truncated by it
MIN_OBJECT_PIXELS = 4
SURE_TOP_CHANCE = 0.98  # that its outline takes in nothing far beyond the table
UNSURE_TOP_CHANCE = 0.6
ROUND_TOP_CHANCE = 0.7  # that a top with a curved edge is a circle, and no oval
UPRIGHT_SPREAD = np.radians(0.8)
CUTLERY_SPREAD = np.radians(2.5)
_MIN_REAL_EDGES = 3
_AXIS_REDUNDANCY = 0.2
_NO_SEGMENTS: Floats = np.zeros((0, 2), complex)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The terms for what a photo shows, by what they bear on."""

    lines: Term | None
    on_table: list[Term]  # which need the table's direction: its edges, and its cutlery
    shapes: list[Term]  # which need neither a direction on the plane nor a scale
    sizes: list[Term]
    # The ends of the segments behind `lines` and `on_table`, (n, 2), the most telling first.
    line_segments: Floats
    table_segments: Floats
    plate_count: int  # of those that took part
    other_count: int  # of the other objects whose sizes did

    @property
    def directions(self) -> list[Term]:
        return [self.lines, *self.on_table] if self.lines else self.on_table


def build_likelihood(given: CalibrationInput) -> Likelihood:
    frame = given.frame
    plates, others = _usable_objects(given.objects, frame)
    top_rim = outlines.round_edge(given.top) if given.top else None

    line_term = None
    line_segments = _NO_SEGMENTS
    if given.lines and len(given.lines.segments) >= MIN_LINES:
        line_term = line_terms.line_term(given.lines.weighted)
        line_segments = given.lines.weighted.ends

    on_table = []
    table_segments = [_NO_SEGMENTS]
    if given.top and not top_rim and (edges := outlines.straight_edges(given.top, frame)):
        on_table.append(line_terms.edge_term(edges))
        table_segments.append(edges.ends)
    cutlery, _ = _axes([seen for seen in given.objects if seen.is_cutlery], frame, CUTLERY_SPREAD)
    if cutlery:
        on_table.append(line_terms.cutlery_term(cutlery))
        table_segments.append(cutlery.ends)

    shapes = _roundness_terms(plates, top_rim, frame)
    upright = [seen for seen in given.objects if seen.kind.upright]
    axes, chances = _axes(upright, frame, UPRIGHT_SPREAD)
    if axes:
        shapes.append(line_terms.axis_term(axes, chances))
    if given.top and len(given.top.outline):
        chance = SURE_TOP_CHANCE if given.top.is_sure else UNSURE_TOP_CHANCE
        shapes.append(view_terms.horizon_term(to_image_points(given.top.outline, frame), chance))

    sizes = object_terms.size_terms(others, frame)
    if given.top and _is_whole(given.top, frame):
        sizes.append(view_terms.area_term(to_image_points(given.top.outline, frame)))
    if plates:
        sizes += plate_size_terms(plates, given)
    return Likelihood(
        lines=line_term,
        on_table=on_table,
        shapes=shapes,
        sizes=sizes,
        line_segments=line_segments,
        table_segments=np.vstack(table_segments),
        plate_count=len(plates),
        other_count=len(others),
    )


def _usable_objects(
    objects: Sequence[SeenObject], frame: Frame
) -> tuple[list[SeenObject], list[SeenObject]]:
    """The best of the plates, and of the other objects: the surest, and then the largest."""
    usable = [seen for seen in objects if is_measurable(seen, frame)]
    usable.sort(key=lambda seen: (not seen.rim, -seen.probability, -boxes.area(seen.box)))
    plates = [seen for seen in usable if seen.is_plate]
    others = [seen for seen in usable if not seen.is_plate]
    return plates[:MAX_PLATES], others[:MAX_OTHER_OBJECTS]


def is_measurable(seen: SeenObject, frame: Frame) -> bool:
    """Whether it is likely enough and large enough, and has a whole rim or a whole box."""
    if not seen.probability >= MIN_PROBABILITY:
        return False
    if seen.is_plate and seen.rim:
        return 2 * seen.rim.minor >= MIN_OBJECT_PIXELS
    return _is_inside(seen.box, frame) and boxes.sides(seen.box).min() >= MIN_OBJECT_PIXELS


def _is_whole(top: SeenTop, frame: Frame) -> bool:
    """Whether all of the top is in view, and its edges were seen."""
    is_seen = top.is_sure and top.is_real_edge.sum() >= _MIN_REAL_EDGES
    return is_seen and _is_inside(boxes.bounding_box(top.outline), frame)


def _is_inside(box: Floats, frame: Frame) -> bool:
    margins = np.append(box[:2], (frame.width, frame.height) - box[2:])
    return bool(margins.min() >= BORDER_MARGIN * frame.long_side)


def _roundness_terms(plates: Sequence[SeenObject], top_rim: Rim | None, frame: Frame) -> list[Term]:
    rims = plate_rims(plates)
    chances: Floats = object_terms.chances_of([plate for plate in plates if plate.rim])
    if top_rim:
        rims.append(top_rim)
        chances = np.append(chances, ROUND_TOP_CHANCE)
    terms = []
    if rims:
        terms.append(rim_term(rims, chances, frame))
    if boxed := [plate for plate in plates if not plate.rim]:
        terms.append(object_terms.plate_box_term(boxed, frame))
    return terms


def _axes(objects: Sequence[SeenObject], frame: Frame, spread: float) -> tuple[Segments, Floats]:
    """The long axes of the largest whole outlines, and the chance of each one's object.

    `spread` is how far such an axis may be from the direction that it stands for, in radians.
    """
    measured = []
    axes: list[outlines.Axis] = []
    for seen in sorted(objects, key=lambda seen: -boxes.sides(seen.box).max()):
        if len(axes) == MAX_AXES or seen.outline is None or not is_measurable(seen, frame):
            continue
        if axis := outlines.symmetry_axis(seen.outline, frame):
            measured.append(seen)
            axes.append(axis)
    segments = Segments(
        ends=np.reshape([axis.ends for axis in axes], (-1, 2)),
        spreads=np.hypot(spread, [axis.spread for axis in axes]),
        weights=shared_weights(len(axes), _AXIS_REDUNDANCY),
    )
    return segments, object_terms.chances_of(measured)
