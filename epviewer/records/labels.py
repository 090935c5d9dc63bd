"""Labels and shapes, and the categories onto which a model maps them."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.solids import Solid
from epviewer.records.plane_fit import PlacedPlane
from epviewer.util.bounds import NonNegative, Positive
from epviewer.util.stored_names import stored_as

Point = tuple[float, float]
Points = tuple[Point, ...]

MANUAL_MAKER = "hand"
MODEL_MAKER = "model:"  # how the maker of a model's shape begins
SCORE_ATTRIBUTE = "score"  # of a shape that a detector found
ELLIPSE_VERTICES = 64
PLATE_SIZES = (0.14, 0.35)  # metres: the typical length of a category that can be plates
MAX_PLATE_ELONGATION = 1.1  # its length over its width
MAX_PLATE_HEIGHT = 0.25  # of its width
MAX_VERTICES = 100_000  # of one shape
MAX_COORDINATE = 10**7  # pixels from the origin
EXTENSION_KEY = "epviewer"  # the attribute of a photo that holds what an import has to remember
# Okabe and Ito's colours, which stay apart for colour-blind eyes, then some of Paul Tol's.
PALETTE = (
    "#e69f00",
    "#00c08b",
    "#56b4e9",
    "#e58fc0",
    "#f0e442",
    "#d55e00",
    "#0072b2",
    "#bbbbbb",
    "#aa4499",
    "#999933",
)


@lru_cache(4096)
def label_key(label: str) -> str:
    """The form in which labels are compared: without regard to case, spacing and underscores."""
    return " ".join(unicodedata.normalize("NFKC", label).replace("_", " ").casefold().split())


def as_points(array: Floats) -> Points:
    """An array of shape (n, 2) as tuples, which a frozen record can hold and compare."""
    return tuple([(x, y) for x, y in np.asarray(array, float).tolist()])


@stored_as(
    "Category",
    name="name",
    synonyms="synonyms",
    length="length",
    width="width",
    height="height",
    size_spread="size_spread",
    upright="upright",
)
@dataclass(frozen=True)
class Category:
    """A kind of object, with its typical size in metres."""

    name: str
    synonyms: tuple[str, ...]
    length: Positive
    width: Positive
    height: NonNegative
    size_spread: Positive  # scale of the logistic distribution of an object's log size
    upright: bool  # upright objects never overlap one another

    @property
    def is_plate(self) -> bool:
        """Whether it is round, flat and of a plate's size, whatever it is called."""
        smallest, largest = PLATE_SIZES
        is_round = self.length <= MAX_PLATE_ELONGATION * self.width
        is_flat = not self.upright and self.height <= MAX_PLATE_HEIGHT * self.width
        return is_round and is_flat and smallest <= self.length <= largest

    def make_solid(self, x: float, y: float, angle: float, size: float) -> Solid:
        """One such object on the table, `size` times as large as is typical."""
        base = Ellipse(
            x=x, y=y, major=size * self.length / 2, minor=size * self.width / 2, angle=angle
        )
        return Solid(base, size * self.height)


def category_indices(categories: Sequence["Category | Label"]) -> dict[str, int]:
    """From the key of each name and synonym to its category's index."""
    return {
        label_key(label): index
        for index, category in enumerate(categories)
        for label in (category.name, *category.synonyms)
    }


@dataclass(frozen=True)
class Label:
    """A name that shapes can carry, in a project or a file. A model has a `Category` instead."""

    name: str
    colour: str = PALETTE[0]
    synonyms: tuple[str, ...] = ()
    position: int = 0  # in the list, which gives the digit keys
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def keys(self) -> set[str]:
        """The `label_key` of its name and of each synonym."""
        return {label_key(name) for name in (self.name, *self.synonyms)}


def resolve_label(labels: Sequence[Label], names: Iterable[str]) -> Label:
    """The label that goes by one of the names, the earlier the better, or else a new one."""
    resolved = list(resolve_labels(labels, names).values())
    for label in resolved:
        if label in labels:
            return label
    return resolved[0]


def resolve_labels(labels: Sequence[Label], names: Iterable[str]) -> dict[str, Label]:
    """For each name, the label that goes by it, or else a new one in the least used colour."""
    # An earlier label wins over a later one, and a name over a synonym.
    by_key = {key: label for label in reversed(labels) for key in label.keys}
    by_key |= {label_key(label.name): label for label in reversed(labels)}
    colour_counts = Counter(label.colour for label in labels)
    next_position = max((label.position + 1 for label in labels), default=0)
    resolved = {}
    for name in names:
        key = label_key(name)
        if key not in by_key:
            colour = min(PALETTE, key=colour_counts.__getitem__)
            by_key[key] = Label(name=" ".join(name.split()), colour=colour, position=next_position)
            colour_counts[colour] += 1
            next_position += 1
        resolved[name] = by_key[key]
    return resolved


class ShapeKind(StrEnum):
    """How a shape's points are to be read."""

    POLYGON = "polygon"  # of one part or several
    BOX = "box"  # two opposite corners
    ELLIPSE = "ellipse"  # five points of its rim
    POLYLINE = "polyline"
    POINT = "point"


@dataclass(frozen=True)
class Shape:
    """One labelled object, line or point in a photo."""

    label: str
    kind: ShapeKind
    parts: tuple[Points, ...]  # in pixels
    attributes: Mapping[str, Any] = field(default_factory=dict)
    maker: str = MANUAL_MAKER  # or "model:NAME", or "import:FILE"
    draft: bool = False  # a model's suggestion that nobody has accepted
    locked: bool = False
    hidden: bool = False
    # What a file said of the geometry beyond `parts`, such as a mask. It holds until they change.
    original: Mapping[str, Any] = field(default_factory=dict)
    id: str = ""
    photo: str = ""
    position: int = 0  # among the photo's shapes

    @cached_property
    def outlines(self) -> tuple[Floats, ...]:
        """The vertices that are drawn: an array of shape (n, 2) for each part."""
        parts = tuple(np.array(part, float) for part in self.parts)
        if self.kind is ShapeKind.BOX:
            return (boxes.corners(boxes.bounding_box(parts[0])),)
        if self.kind is ShapeKind.ELLIPSE:
            return (Ellipse.from_five_points(parts[0]).rim_points(ELLIPSE_VERTICES),)
        return parts

    @property
    def outline_points(self) -> tuple[Points, ...]:
        """`outlines` as plain numbers, which a polygon has without any work."""
        if self.kind is ShapeKind.BOX or self.kind is ShapeKind.ELLIPSE:
            return tuple(map(as_points, self.outlines))
        return self.parts

    @cached_property
    def box(self) -> Floats:
        """The box that its file stated, which may differ a little, or else the `extent`."""
        return np.array(self.original["box"]) if "box" in self.original else self.extent

    @cached_property
    def extent(self) -> Floats:
        """The smallest box around the geometry: x0, y0, x1, y1 in pixels."""
        if self.kind is ShapeKind.ELLIPSE:
            return Ellipse.from_five_points(np.array(self.parts[0])).box
        # Making arrays of the points would take four times as long.
        xs, ys = zip(*chain.from_iterable(self.parts), strict=True)
        return np.array([min(xs), min(ys), max(xs), max(ys)], float)

    @property
    def score(self) -> float | None:
        """How sure the detector that found it was, from 0 to 1, if one did."""
        score = self.attributes.get(SCORE_ATTRIBUTE)
        is_number = isinstance(score, int | float) and not isinstance(score, bool)
        return score if is_number else None

    def is_faint(self, threshold: float) -> bool:
        """Whether it is a draft that scores less than this."""
        return self.draft and self.score is not None and self.score < threshold

    @property
    def is_closed(self) -> bool:
        """Whether it encloses an area."""
        return self.kind not in (ShapeKind.POLYLINE, ShapeKind.POINT)

    @property
    def is_crowd(self) -> bool:
        """Whether it stands for several objects, as COCO's `iscrowd` says."""
        return bool(self.attributes.get("iscrowd"))

    @property
    def is_ignored(self) -> bool:
        """Whether it counts neither as an object nor as background."""
        return bool(self.attributes.get("ignore"))

    def with_parts(self, parts: Iterable[Floats]) -> Self:
        """A copy with new geometry, to which its `original` no longer applies."""
        return replace(self, parts=tuple(map(as_points, parts)), original={})

    def translated(self, offset: Floats) -> Self:
        """A copy that is moved by (dx, dy) pixels."""
        return self.with_parts(np.array(part) + offset for part in self.parts)

    def validate(self) -> None:
        """Raises ValueError, with the cause, unless the points make a shape of this kind."""
        min_points, max_points = _POINT_COUNTS[self.kind]
        if not self.parts or not all(min_points <= len(part) <= max_points for part in self.parts):
            needed = min_points if min_points == max_points else f"at least {min_points}"
            raise ValueError(f"a {self.kind} needs {needed} points")
        if len(self.parts) > 1 and min_points == max_points:
            raise ValueError(f"a {self.kind} has one part")
        if not all(map(_has_valid_points, self.parts)):
            raise ValueError("a point is not two finite numbers")
        if self.kind is ShapeKind.ELLIPSE:
            Ellipse.from_five_points(np.array(self.parts[0]))


# The fewest and the most points in a part.
_POINT_COUNTS = {
    ShapeKind.POLYGON: (3, np.inf),
    ShapeKind.BOX: (2, 2),
    ShapeKind.ELLIPSE: (5, 5),
    ShapeKind.POLYLINE: (2, np.inf),
    ShapeKind.POINT: (1, np.inf),
}


def _has_valid_points(part: Points) -> bool:
    try:
        return all(abs(x) < MAX_COORDINATE and abs(y) < MAX_COORDINATE for x, y in part)
    except (TypeError, ValueError):  # a point is no pair of numbers
        return False


def box_shape(label: str, box: Floats, **fields: Any) -> Shape:
    """A box shape from x0, y0, x1, y1 in pixels, with any other of `Shape`'s fields."""
    corners = as_points(np.asarray(box).reshape(2, 2))
    return Shape(label=label, kind=ShapeKind.BOX, parts=(corners,), **fields)


@dataclass(frozen=True)
class PlaneAnnotation:
    """What is known of the table's plane besides the shapes. The homography is derived from it."""

    photo: str = ""
    corners: Points = ()  # four, or none
    is_table: bool = True  # or the corners are those of some other rectangle on the table
    length: Positive | None = None  # metres from corner 1 to 2
    width: Positive | None = None  # from corner 1 to 4 or, without corners, from edge to edge
    span: Points = ()  # two points on the table
    span_length: Positive | None = None  # and the metres between them
    plate_diameter: Positive | None = 0.27  # a usual dinner plate. None leaves the plates out.
    round: bool = False  # the table's shape, where the corners are not its own
    for_pursuit: bool = True
    diameter: Positive | None = None  # metres across a round table
    # Pairs of points on the table's edge. With none, that is all its outline within the photo.
    edges: Points = ()
    draft: bool = False  # a model's suggestion, as the table's shape is
    unsure: bool = False  # the model doubted this top, or the copy's original was doubtful
    # A copy from another photo is fixed by its corners, its length and its width alone.
    copied: bool = False
    scale_error: NonNegative | None = None  # of a copy's sizes, as a fraction. None: no scale.
    lines: Points = ()  # the photo's straight lines, as pairs of points


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    """A photo as a file of labels has it."""

    path: Path
    frame: Frame
    shapes: tuple[Shape, ...]
    unlabelled: Collection[str] = ()  # labels that nobody looked for in this photo
    plane: PlaneAnnotation | None = None
    split: str = ""
    done: bool = True
    attributes: Mapping[str, Any] = field(default_factory=dict)
    placed_plane: PlacedPlane | None = None  # what `plane` comes to, for a photo of a project

    @property
    def extension(self) -> Mapping[str, Any]:
        """See `get_extension`."""
        return get_extension(self.attributes)

    @property
    def flags(self) -> dict[str, bool]:
        """The true-or-false tags on the photo as a whole."""
        flags = self.attributes.get("flags")
        if isinstance(flags, dict) and all(type(value) is bool for value in flags.values()):
            return dict(flags)
        return {}


def get_extension(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    """What epviewer keeps for itself among a photo's attributes, under `EXTENSION_KEY`."""
    extension = attributes.get(EXTENSION_KEY)
    return extension if isinstance(extension, dict) else {}
