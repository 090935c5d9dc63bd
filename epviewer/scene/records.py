"""What a project keeps besides labels and shapes. Photos go by their path from its folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from epviewer.geometry.frame import Frame
from epviewer.scene.labels import Kind, Points


@dataclass(frozen=True)
class Source:
    """A folder whose photos all belong to the project, or one such photo."""

    path: str


@dataclass(frozen=True)
class PhotoEntry:
    """A photo about which something is stored."""

    path: str
    width: int  # upright
    height: int
    orientation: int = 1
    hash: str | None = None  # SHA-256 of the file; None until it has been seen
    byte_count: int | None = None
    modified: int | None = None  # nanoseconds
    focal: float | None = None  # in pixels, from EXIF
    split: str = ""
    done: bool = False
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def frame(self) -> Frame:
        return Frame(self.width, self.height)

    def found_as(self, file: "PhotoEntry") -> "PhotoEntry":
        """This entry, for another file."""
        return replace(file, split=self.split, done=self.done, attributes=self.attributes)


@dataclass(frozen=True)
class Complete:
    """Every object of this label in this photo has its shape."""

    photo: str
    label: str


@dataclass(frozen=True)
class Sketch:
    """The shape that is still being drawn."""

    photo: str
    kind: Kind
    label: str
    points: Points


@dataclass(frozen=True)
class SavedRun:
    id: str
    photo: str
    created: str  # ISO 8601
    model: str  # its identity
    settings: Mapping[str, Any]
    categories: tuple[str, ...]
    steps: bytes
