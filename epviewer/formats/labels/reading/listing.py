"""What every reader fills in: labels as files list them, before their photos are found."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from epviewer.formats.common.dialects import normalise_attributes
from epviewer.formats.common.extension import (
    EMPTY_PHOTO_EXTENSION,
    PhotoExtension,
    ShapePiece,
    join_pieces,
    parse_extension,
)
from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.common.plane_sizes import check_plane_sizes
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.records.labels import Shape, ShapeKind, as_points
from epviewer.records.reframing import UnsizedReason
from epviewer.util.errors import UserError
from epviewer.util.files import describe_validation_error
from epviewer.util.messages import Messages

T = TypeVar("T")

LABEL_FOLDER_NAMES = (
    "annotations",
    "labels",
    "xmls",
)  # folders whose names say only that they hold labels
UNNAMED_LABEL = "unnamed"
MAX_NAME_LENGTH = 1000  # of a label or a photo's name
_WEB_QUERY = re.compile(r"^(https?://[^?#]*)[?#].*")


@dataclass
class ListedPhoto:
    """One photo's labels."""

    label_file: Path  # where they are written
    name: str  # the photo's, with forward slashes
    frame: Frame | None
    search_folders: Sequence[Path]  # the usual places from which `name` counts
    dataset_folder: str = ""  # the part of the data set that it is in, for telling namesakes apart
    may_share_file_stem: bool = False  # the photo may be named as the file is, whatever `name` says
    unsized: UnsizedReason | None = None
    original_path: str = ""  # the photo's path on the machine where it was labelled
    shapes: list[Shape] = field(default_factory=list)
    skipped_labels: list[str | None] = field(
        default_factory=list
    )  # labels with a gap; None for any
    is_exhaustive: bool = True  # that what it does not list is not in the photo
    extension: PhotoExtension = EMPTY_PHOTO_EXTENSION
    split: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)
    read_embedded_image: Callable[[], bytes] | None = None  # reads the photo out of the file
    categories: Sequence[str] | None = None  # those it was labelled for, if not the listing's
    complete_labels: Collection[str] | None = (
        None  # if the source vouches for only these categories
    )
    is_unfinished: bool = False  # it lists all that was drawn, and nothing says that this is all

    @property
    def is_epviewer_export(self) -> bool:
        """Whether epviewer exported these labels."""
        return self.extension.done is not None


@dataclass(frozen=True)
class SplitList:
    """A file that names the photos of a split, one a line."""

    split: str
    file: Path
    entries: Sequence[str]


class LabelListing:
    def __init__(self, root: Path) -> None:
        self.root = root  # the folder that was given, or the file's
        self.photos: list[ListedPhoto] = []
        self.categories: dict[str, dict[str, Any]] = {}  # the attributes of each, by name
        self.declares_categories = False  # the source lists its classes, used or not
        self.colours: dict[str, str] = {}
        self.formats: list[LabelFormat] = []  # of the files that were read
        self.class_names_file: Path | None = None  # of YOLO's classes, if the user has chosen one
        self.split_lists: dict[tuple[Path, str], SplitList] = {}  # by their file and split
        self.messages = Messages()
        self._names: tuple[str, ...] = ()
        self._lookups: dict[int, tuple[Sequence[str], Collection[str]]] = {}
        self._known: dict[tuple[object, Path], Any] = {}

    def cached(self, find: Callable[..., T], folder: Path, *rest: object) -> T:
        """What many files share, such as their classes' names, is looked up for the first."""
        if (find, folder) not in self._known:
            self._known[find, folder] = find(folder, *rest)
        return cast(T, self._known[find, folder])

    def category_names(self) -> tuple[str, ...]:
        """One tuple for every photo, since there may be as many categories as photos."""
        if len(self._names) != len(self.categories):
            self._names = tuple(self.categories)
        return self._names

    def cached_name_set(self, names: Sequence[str]) -> Collection[str]:
        """Names that many photos share, in their order and quick to look up."""
        if id(names) not in self._lookups:
            self._lookups[id(names)] = names, dict.fromkeys(names)  # which keeps the id in use
        return self._lookups[id(names)][1]

    def register_label(self, name: object, file: Path) -> str:
        """Enters a category. Raises ValueError."""
        if isinstance(name, dict | list):
            raise ValueError("its label is not text")
        label = " ".join(str("" if name is None else name).replace("\0", " ").split())
        if len(label) > MAX_NAME_LENGTH:
            raise ValueError(f"its label is over the limit of {MAX_NAME_LENGTH:,} letters")
        if not label:
            self.messages.add_note(
                "label", f"with no name, now called '{UNNAMED_LABEL}'", str(file)
            )
        self.categories.setdefault(label or UNNAMED_LABEL, {})
        return label or UNNAMED_LABEL

    def add_photo(self, photo: ListedPhoto, pieces: Sequence[ShapePiece], own: object) -> None:
        # What epviewer exported needs no translating, and a score on it has been accepted.
        pieces = [
            piece
            if piece.extension.maker
            else piece._replace(shape=normalise_attributes(piece.shape))
            for piece in pieces
        ]
        photo.shapes = join_pieces(pieces, f"import:{photo.label_file.name}")
        self.attach_extension(photo, own)
        self.photos.append(photo)

    def attach_extension(self, photo: ListedPhoto, own: object) -> None:
        place = f"epviewer's data for {photo.name}"
        try:
            photo.extension = parse_extension(EMPTY_PHOTO_EXTENSION, own)
        except ValueError as error:
            self.report_problem(photo.label_file, place, error)
            photo.is_unfinished = True  # the data may have said so
        try:
            if photo.extension.plane:
                check_plane_sizes(photo.extension.plane)
        except ValueError as error:
            self.report_problem(photo.label_file, f"the homography of {photo.name}", error)
            photo.extension = photo.extension.model_copy(update={"plane": None})

    @contextmanager
    def catch_entry_errors(self, file: Path, place: str = "") -> Iterator[None]:
        """A fault inside the block is named, and costs only this entry."""
        try:
            yield
        except (ValueError, UserError) as error:
            if isinstance(error, UserError) and not str(error).startswith(str(file)):
                raise  # it is in a file that all the entries need
            self.report_problem(file, place, error)

    @contextmanager
    def catch_shape_errors(self, photo: ListedPhoto, place: str, name: object) -> Iterator[None]:
        """The same for one object of a photo."""
        try:
            yield
        except (ValueError, UserError) as error:
            self.skip_shape(photo, place, name, error)

    def skip_shape(self, photo: ListedPhoto, place: str, name: object, error: Exception) -> None:
        """An object that is set aside must not pass for background."""
        label = None
        with suppress(ValueError):
            label = self.register_label(name, photo.label_file) if name else None
        self.report_problem(photo.label_file, place + f" ({label})" * bool(label), error)
        photo.skipped_labels.append(label)

    def report_problem(self, file: Path, place: str, error: Exception) -> None:
        why = describe_validation_error(error).removeprefix(f"{file}: ")
        self.messages.problems.append(": ".join(filter(None, (str(file), place, why))))

    def find_ancestor(self, file: Path, *names: str) -> tuple[Path | None, str]:
        """The nearest folder above a file that has one of these names, and the way down from it."""
        for top in file.parents:
            if top.name.lower() in names:
                return top, "/".join(file.parent.parts[len(top.parts) :])
            if top == self.root.parent.parent:
                break
        return None, ""

    def dataset_folder_of(self, file: Path, *more: str) -> str:
        """The way to a file, without the folders that only say that it holds labels."""
        top = self.find_ancestor(file, *LABEL_FOLDER_NAMES)[0]
        start = min(len(self.root.parts), len(top.parts) if top else len(file.parts))
        parts = (*file.parent.parts[start:], *more)
        return "/".join(part for part in parts if part and part.lower() not in LABEL_FOLDER_NAMES)


def parse_photo_name(name: object) -> str:
    """Either kind of slash is accepted. Raises ValueError."""
    if not isinstance(name, str) or not name.strip() or "\0" in name:
        raise ValueError("it names no photo")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"its photo's name is over the limit of {MAX_NAME_LENGTH:,} letters")
    return posixpath.normpath(_WEB_QUERY.sub(r"\1", name).replace("\\", "/"))


def validate_shape(shape: Shape) -> Shape:
    shape.validate()
    return shape


def ellipse_shape(label: str, ellipse: Ellipse) -> Shape:
    if min(ellipse.major, ellipse.minor) <= 0:
        raise ValueError("its radius is zero")
    return validate_shape(Shape(label, ShapeKind.ELLIPSE, (as_points(ellipse.rim_points(5)),)))
