"""Labels and shapes, and the categories onto which a model maps them."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.solids import Solid
from epviewer.util.bounds import NonNegative, Positive
from epviewer.util.stored_names import stored_as

Point = tuple[float, float]
Points = tuple[Point, ...]

MANUAL_MAKER = "hand"
ELLIPSE_VERTICES = 64
MAX_VERTICES = 100_000  # of one shape
MAX_COORDINATE = 10**7  # pixels from the origin
EXTENSION_KEY = "epviewer"  # the attribute of a photo that holds what an import has to remember
# Okabe and Ito's colours, which stay apart for colour-blind eyes, then some of Paul Tol's.
PALETTE = (
    *("#e69f00", "#00c08b", "#56b4e9", "#e58fc0", "#f0e442"),
    *("#d55e00", "#0072b2", "#bbbbbb", "#aa4499", "#999933"),
)


@lru_cache(4096)
def label_key(label: str) -> str:
    """What stays of a label when case, spacing and underscores are set aside."""
    return " ".join(unicodedata.normalize("NFKC", label).replace("_", " ").casefold().split())


def as_points(array: Floats) -> Points:
    return tuple((x, y) for x, y in np.asarray(array, float).tolist())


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

    def make_solid(self, x: float, y: float, angle: float, size: float) -> Solid:
        """One such object on the table, `size` times as large as is typical."""
        base = Ellipse(x, y, size * self.length / 2, size * self.width / 2, angle)
        return Solid(base, size * self.height)


def category_indices(categories: Sequence["Category | Label"]) -> dict[str, int]:
    """From the key of each name and synonym to its category's number."""
    return {
        label_key(label): number
        for number, category in enumerate(categories)
        for label in (category.name, *category.synonyms)
    }


@dataclass(frozen=True)
class Label:
    name: str
    colour: str = PALETTE[0]
    synonyms: tuple[str, ...] = ()
    position: int = 0  # in the list, which gives the digit keys
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def keys(self) -> set[str]:
        return {label_key(name) for name in (self.name, *self.synonyms)}


def resolve_label(labels: Sequence[Label], names: Iterable[str]) -> Label:
    """The label that goes by one of the names, the earlier the better, or else a new one."""
    found = list(resolve_labels(labels, names).values())
    return next((label for label in found if label in labels), found[0])


def resolve_labels(labels: Sequence[Label], names: Iterable[str]) -> dict[str, Label]:
    """For each name, the label that goes by it, or else a new one."""
    by_key = {key: label for label in labels[::-1] for key in label.keys}
    by_key |= {label_key(label.name): label for label in labels[::-1]}
    used = Counter(label.colour for label in labels)
    found = {}
    positions = count(max((label.position + 1 for label in labels), default=0))
    for name in names:
        if (key := label_key(name)) not in by_key:
            used[colour := min(PALETTE, key=used.__getitem__)] += 1
            by_key[key] = Label(" ".join(name.split()), colour, (), next(positions))
        found[name] = by_key[key]
    return found


class ShapeKind(StrEnum):
    POLYGON = "polygon"  # of one part or several
    BOX = "box"  # two opposite corners
    ELLIPSE = "ellipse"  # five points of its rim
    POLYLINE = "polyline"
    POINT = "point"


@dataclass(frozen=True)
class Shape:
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
        """The vertices that are drawn, part by part."""
        parts = tuple(np.array(part, float) for part in self.parts)
        if self.kind is ShapeKind.BOX:
            return (boxes.corners(boxes.bounding_box(parts[0])),)
        if self.kind is ShapeKind.ELLIPSE:
            return (Ellipse.from_five_points(parts[0]).rim_points(ELLIPSE_VERTICES),)
        return parts

    @property
    def outline_points(self) -> tuple[Points, ...]:
        """`outlines` as plain numbers, which a polygon has without any work."""
        is_derived = self.kind is ShapeKind.BOX or self.kind is ShapeKind.ELLIPSE
        return tuple(map(as_points, self.outlines)) if is_derived else self.parts

    @cached_property
    def box(self) -> Floats:
        """A file may have stated one that differs a little from the `extent`."""
        return np.array(self.original["box"]) if "box" in self.original else self.extent

    @property
    def extent(self) -> Floats:
        if self.kind is ShapeKind.ELLIPSE:
            return Ellipse.from_five_points(np.array(self.parts[0])).box
        return boxes.bounding_box(np.vstack(self.outlines))

    @property
    def is_closed(self) -> bool:
        return self.kind not in (ShapeKind.POLYLINE, ShapeKind.POINT)

    @property
    def is_crowd(self) -> bool:
        return bool(self.attributes.get("iscrowd"))

    @property
    def is_ignored(self) -> bool:
        """Neither an object nor background."""
        return bool(self.attributes.get("ignore"))

    def with_parts(self, parts: Iterable[Floats]) -> Self:
        return replace(self, parts=tuple(map(as_points, parts)), original={})

    def translated(self, by: Floats) -> Self:
        return self.with_parts(np.array(part) + by for part in self.parts)

    def validate(self) -> None:
        """Raises ValueError, with the cause, unless the points make a shape of this kind."""
        least, most = _POINT_COUNTS[self.kind]
        if not self.parts or not all(least <= len(part) <= most for part in self.parts):
            raise ValueError(f"a {self.kind} needs {'at least ' * (most > least)}{least} points")
        if len(self.parts) > 1 and least == most:
            raise ValueError(f"a {self.kind} has one part")
        if not all(
            np.shape(p)[1:] == (2,) and np.abs(p).max() < MAX_COORDINATE for p in self.parts
        ):
            raise ValueError("a point is not two finite numbers")
        if self.kind is ShapeKind.ELLIPSE:
            Ellipse.from_five_points(np.array(self.parts[0]))


_POINT_COUNTS = {
    ShapeKind.POLYGON: (3, np.inf),
    ShapeKind.BOX: (2, 2),
    ShapeKind.ELLIPSE: (5, 5),
    ShapeKind.POLYLINE: (2, np.inf),
    ShapeKind.POINT: (1, np.inf),
}


def box_shape(label: str, box: Floats, **fields: Any) -> Shape:
    return Shape(label, ShapeKind.BOX, (as_points(np.reshape(box, (2, 2))),), **fields)


@dataclass(frozen=True)
class PlaneAnnotation:
    """What the user has said about the table's plane. The homography is derived from it."""

    photo: str = ""
    corners: Points = ()  # four, or none when plates alone give the plane
    is_table: bool = True  # or the corners are those of some other rectangle on the table
    length: Positive | None = None  # metres from corner 1 to 2
    width: Positive | None = None  # from corner 1 to 4
    span: Points = ()  # two points on the table
    span_length: Positive | None = None  # and the metres between them
    plate_diameter: Positive | None = 0.25  # None leaves the plates out
    round: bool = False  # the table's shape, where the corners are not its own
    for_pursuit: bool = True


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

    @property
    def extension(self) -> Mapping[str, Any]:
        return get_extension(self.attributes)

    @property
    def flags(self) -> dict[str, bool]:
        """What is said of the photo as a whole."""
        flags = self.attributes.get("flags")
        is_plain = isinstance(flags, dict) and all(type(on) is bool for on in flags.values())
        return dict(flags) if flags and is_plain else {}


def get_extension(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    own = attributes.get(EXTENSION_KEY)
    return own if isinstance(own, dict) else {}
