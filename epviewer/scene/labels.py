"""Labelled photos, and the categories onto which a model maps the user's labels."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveFloat

from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.solids import Solid


def label_key(label: str) -> str:
    """What stays of a label when case, spacing and underscores are set aside."""
    return " ".join(unicodedata.normalize("NFKC", label).replace("_", " ").casefold().split())


@dataclass(frozen=True)
class Category:
    """A kind of object, with its typical size in metres."""

    name: str
    synonyms: tuple[str, ...]
    length: PositiveFloat
    width: PositiveFloat
    height: Annotated[float, Field(ge=0)]
    size_spread: PositiveFloat  # scale of the logistic distribution of an object's log size
    upright: bool  # upright objects never overlap one another

    def solid(self, x: float, y: float, angle: float, size: float) -> Solid:
        """One such object on the table, `size` times as large as is typical."""
        base = Ellipse(x, y, size * self.length / 2, size * self.width / 2, angle)
        return Solid(base, size * self.height)


def category_numbers(categories: Sequence[Category]) -> dict[str, int]:
    """From the key of each name and synonym to its category's number."""
    return {
        label_key(label): number
        for number, category in enumerate(categories)
        for label in (category.name, *category.synonyms)
    }


@dataclass(frozen=True, eq=False)
class Shape:
    label: str
    box: Floats  # x0, y0, x1, y1 in pixels
    parts: tuple[Floats, ...] = ()  # polygons, where the shape is more than a box
    crowd: bool = False
    ignored: bool = False  # neither an object nor background


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    path: Path
    frame: Frame
    shapes: tuple[Shape, ...]
    unlabelled: tuple[str, ...] = ()  # labels that nobody looked for in this photo
