"""Sorting a photo's evidence into terms, leaving out what cannot be measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane import line_terms, object_terms, outlines, view_terms
from epviewer.geometry.plane.evidence import CalibrationInput, SeenObject
from epviewer.geometry.plane.model import to_image_points
from epviewer.geometry.plane.outlines import Rim
from epviewer.geometry.plane.plate_sizes import plate_size_term
from epviewer.geometry.plane.segments import Segments
from epviewer.geometry.plane.terms import Term, shared_weights

MAX_PLATES = 16
MAX_OTHER_OBJECTS = 30
MIN_PROBABILITY = 0.2
MIN_LINES = 4
BORDER_MARGIN = 0.004  # of the longer side: a shape this near the photo's edge is truncated by it
MIN_OBJECT_PIXELS = 4
ROUND_TOP_CHANCE = 0.7  # that a top with a curved edge is a circle, and no oval
_AXIS_REDUNDANCY = 0.2


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The terms for what a photo shows, by what they bear on."""

    lines: Term | None
    edges: Term | None  # of the top
    shapes: list[Term]  # which need neither a direction on the plane nor a scale
    sizes: list[Term]
    level_segments: Floats  # (n, 2) image points: those that may give a direction on the plane
    plate_count: int  # of those that took part

    @property
    def directions(self) -> list[Term]:
        return [term for term in (self.lines, self.edges) if term]


def build_likelihood(given: CalibrationInput) -> Likelihood:
    frame = given.frame
    plates, others = _usable_objects(given.objects, frame)
    level_segments = [np.zeros((0, 2), complex)]

    edge_term = None
    if given.top and not outlines.is_curved(given.top):
        edges = outlines.straight_edges(given.top, frame)
        if len(edges.ends):
            edge_term = line_terms.edge_term(edges)
            level_segments.append(edges.ends)
    line_term = None
    if given.lines and len(given.lines.segments) >= MIN_LINES:
        line_term = line_terms.line_term(given.lines.weighted)
        level_segments.append(given.lines.weighted.ends)

    shapes = _roundness_terms(plates, given) + _axis_terms(others, frame)
    if given.top and len(given.top.outline):
        shapes.append(view_terms.horizon_term(to_image_points(given.top.outline, frame)))
    sizes = object_terms.size_terms(others, frame)
    if plates:
        sizes.append(plate_size_term(plates, given))
    return Likelihood(
        lines=line_term,
        edges=edge_term,
        shapes=shapes,
        sizes=sizes,
        level_segments=np.vstack(level_segments),
        plate_count=len(plates),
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
    margins = np.append(seen.box[:2], (frame.width, frame.height) - seen.box[2:])
    is_whole = margins.min() >= BORDER_MARGIN * frame.long_side
    return bool(is_whole and boxes.sides(seen.box).min() >= MIN_OBJECT_PIXELS)


def _roundness_terms(plates: Sequence[SeenObject], given: CalibrationInput) -> list[Term]:
    rims = [Rim(plate.rim, plate.rim_spread) for plate in plates if plate.rim]
    chances: Floats = object_terms.chances_of([plate for plate in plates if plate.rim])
    if given.top and (top_rim := outlines.round_edge(given.top)):
        rims.append(top_rim)
        chances = np.append(chances, ROUND_TOP_CHANCE)
    terms = []
    if rims:
        terms.append(object_terms.rim_term(rims, chances, given.frame))
    if boxed := [plate for plate in plates if not plate.rim]:
        terms.append(object_terms.plate_box_term(boxed, given.frame))
    return terms


def _axis_terms(objects: Sequence[SeenObject], frame: Frame) -> list[Term]:
    measured = []
    axes = []
    for seen in objects:
        if not seen.kind.upright or seen.outline is None:
            continue
        if axis := outlines.symmetry_axis(seen.outline, frame):
            measured.append(seen)
            axes.append(axis)
    if not axes:
        return []
    segments = Segments(
        ends=np.array([axis.ends for axis in axes]),
        spreads=np.array([axis.spread for axis in axes]),
        weights=shared_weights(len(axes), _AXIS_REDUNDANCY),
    )
    return [line_terms.axis_term(segments, object_terms.chances_of(measured))]
