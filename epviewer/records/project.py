"""What a project stores besides labels and shapes.

A photo is named by its path from the project's folder.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from epviewer.geometry.frame import Frame
from epviewer.records.labels import (
    EXTENSION_KEY,
    Label,
    LabelledPhoto,
    PlaneAnnotation,
    Points,
    Shape,
    ShapeKind,
    get_extension,
)
from epviewer.records.reframing import Reframing, find_reframing

# Of a photo's extension, what outlasts relinking. The rest describes a photo that is missing.
_LASTING_EXTENSION_KEYS = ("ids", "origin")


@dataclass(frozen=True)
class PhotoSource:
    """A folder whose photos all belong to the project, or one such photo."""

    path: str


@dataclass(frozen=True)
class PhotoEntry:
    """A photo about which something is stored."""

    path: str
    width: int  # upright
    height: int
    orientation: int = 1  # EXIF's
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

    def relinked_to(self, file: "PhotoEntry") -> "PhotoEntry":
        """The entry of another file, with this one's split, attributes and `done`."""
        attributes = {
            name: value for name, value in self.attributes.items() if name != EXTENSION_KEY
        }
        extension = get_extension(self.attributes)
        lasting = {key: extension[key] for key in _LASTING_EXTENSION_KEYS if extension.get(key)}
        if lasting:
            attributes[EXTENSION_KEY] = lasting
        return replace(file, split=self.split, done=self.done, attributes=attributes)

    def reframing_to(self, file: "PhotoEntry", rescale: bool = False) -> Reframing | None:
        """How to move the labels of this photo, not yet seen, onto a file, if they fit it."""
        unsized = get_extension(self.attributes).get("unsized")
        return find_reframing(self.frame, unsized, file.frame, file.orientation, rescale)

    def reframe_labels(self, photo: LabelledPhoto, rescale: bool = False) -> LabelledPhoto | None:
        """Move incoming labels into this photo's frame. None if they cannot be this photo's."""
        unsized = photo.extension.get("unsized")
        reframing = find_reframing(photo.frame, unsized, self.frame, self.orientation, rescale)
        return reframing.apply_to_photo(photo) if reframing else None


@dataclass(frozen=True)
class CompleteLabel:
    """Every object of this label in this photo has its shape."""

    photo: str
    label: str


@dataclass(frozen=True)
class Sketch:
    """The shape that is still being drawn."""

    photo: str
    kind: ShapeKind
    label: str
    points: Points


@dataclass(frozen=True)
class Drafting:
    """A model has looked at this photo, and its drafts were stored."""

    photo: str
    model: str  # its hash
    min_score: float  # fainter drafts were left out
    number: int  # higher than that of any earlier drafting in the project


@dataclass(frozen=True)
class RejectedDraft:
    """A draft that the user has turned down. No model suggests that label there again."""

    photo: str
    id: str
    label: str  # at the time. A label that is renamed or merged keeps the name as a synonym.
    box: tuple[float, ...]  # x0, y0, x1, y1 in pixels


@dataclass(frozen=True)
class SavedRun:
    """A pursuit of one photo, stored so that it can be played back."""

    id: str
    photo: str
    created: str  # ISO 8601
    model: str  # its hash
    settings: Mapping[str, Any]
    categories: tuple[str, ...]
    steps: bytes  # the encoded `Step` records


@dataclass(frozen=True)
class LabelBaseline:
    """A photo's labels as they stood in a file that was exported or imported.

    When that file comes back, the baseline tells who has changed what since.
    """

    photo: str
    id: str  # which an exported file carries, where its format has a field for it
    origin: str  # the id of the exported baseline from which an imported one descends, if any
    exported: bool
    places: tuple[str, ...]  # the files or folders that had these labels, from the project's folder
    created: str  # ISO 8601, the same for all the photos of one export or import
    done: bool
    shapes: str  # JSON
    width: int  # of the frame that the shapes are in
    height: int
    copies: tuple[str, ...] = ()  # the hashes of the photo's exported copies

    @property
    def frame(self) -> Frame:
        return Frame(self.width, self.height)

    @property
    def is_from_our_export(self) -> bool:
        """Whether its labels began as an export of this project."""
        return self.exported or bool(self.origin)


StoredRecord = (
    PhotoSource
    | PhotoEntry
    | Label
    | CompleteLabel
    | Shape
    | PlaneAnnotation
    | Sketch
    | SavedRun
    | LabelBaseline
    | Drafting
    | RejectedDraft
)
