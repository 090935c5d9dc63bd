"""What every reader fills in: labels as files list them, before their photos are found."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from epviewer.formats.common.dialects import normalise_attributes
from epviewer.formats.common.extension import EMPTY_PHOTO_EXTENSION, PhotoExtension, parse_extension
from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.common.pieces import ShapePiece, join_pieces
from epviewer.formats.common.plane_sizes import check_plane_sizes
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.records.labels import Shape, ShapeKind, as_points
from epviewer.records.reframing import UnsizedReason
from epviewer.util.errors import UserError
from epviewer.util.files import describe_validation_error
from epviewer.util.messages import Messages

T = TypeVar("T")
NameSet = dict[str, None]  # an ordered set

LABEL_FOLDER_NAMES = ("annotations", "labels", "xmls")  # which say only that they hold labels
UNNAMED_LABEL = "unnamed"
MAX_NAME_LENGTH = 1000  # of a label or a photo's name
_URL_WITH_QUERY = re.compile(r"^(https?://[^?#]*)[?#].*")


@dataclass
class ListedPhoto:
    """One photo's labels, as a file lists them.

    Most readers give only the first four fields, which makes the photo completely labelled.
    """

    label_file: Path
    name: str  # the photo's, with forward slashes
    frame: Frame | None  # None if the file does not give the photo's size
    search_folders: Sequence[Path]  # the usual folders from which `name` counts
    # The part of the data set that it is in, which tells photos of the same name apart.
    dataset_folder: str = ""
    may_share_file_stem: bool = False  # the photo may be named as the file is, whatever `name` says
    unsized: UnsizedReason | None = None  # why `frame` is not the photo's true size, if it is not
    original_path: str = ""  # the photo's path on the machine where it was labelled
    shapes: list[Shape] = field(default_factory=list)
    # The labels of the objects that could not be read. None stands for any label.
    skipped_labels: list[str | None] = field(default_factory=list)
    is_exhaustive: bool = True  # an object that it does not list is not in the photo
    extension: PhotoExtension = EMPTY_PHOTO_EXTENSION
    split: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)
    read_embedded_image: Callable[[], bytes] | None = None  # if the photo is inside the file
    # Those that it was labelled for, if not all of the listing's. A file's photos share one set,
    # since there may be as many categories as photos.
    categories: NameSet | None = None
    complete_labels: Collection[str] | None = None  # if it is exhaustive for only these
    # Somebody is still at work on it: a shape that it lacks was deleted, but the photo is not done.
    is_unfinished: bool = False
    usual_threshold: float | None = None  # under which its drafts are hardly worth a look, if known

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
    """All that has been read from one source of labels, and the messages about it.

    A reader calls `register_label` for each object's label and `add_photo` for each photo. Around
    each object it puts `catch_shape_errors`, so that a bad one costs only itself.
    """

    def __init__(self, root: Path) -> None:
        self.root = root  # the folder that was given, or the file's
        self.photos: list[ListedPhoto] = []
        self.categories: dict[str, dict[str, Any]] = {}  # the attributes of each, by name
        self.declares_categories = False  # the source lists its classes, used or not
        self.colours: dict[str, str] = {}  # by label
        self.formats: list[LabelFormat] = []  # of the files that were read
        self.class_names_file: Path | None = None  # of YOLO's classes, if the user has chosen one
        self.split_lists: dict[tuple[Path, str], SplitList] = {}  # by their file and split
        self.messages = Messages()
        self._cache: dict[tuple[object, Path], Any] = {}

    def cached(self, function: Callable[..., T], path: Path, *arguments: object) -> T:
        """The result of `function(path, *arguments)`, which is called only once for each path.

        It is for what many files share, such as the names of their classes.
        """
        if (function, path) not in self._cache:
            self._cache[function, path] = function(path, *arguments)
        return cast(T, self._cache[function, path])

    def register_label(self, name: object, file: Path) -> str:
        """Enter a category, and return its tidied name for use as a label. Raises ValueError."""
        if isinstance(name, dict | list):
            raise ValueError("its label is not text")
        text = "" if name is None else str(name)
        label = " ".join(text.replace("\0", " ").split())
        if len(label) > MAX_NAME_LENGTH:
            raise ValueError(f"its label is over the limit of {MAX_NAME_LENGTH:,} letters")
        if not label:
            label = UNNAMED_LABEL
            self.messages.add_note("label", f"with no name, now called '{label}'", str(file))
        self.categories.setdefault(label, {})
        return label

    def add_photo(
        self, photo: ListedPhoto, pieces: Sequence[ShapePiece], raw_extension: object = None
    ) -> None:
        """Enter a photo, with the shapes that its pieces make and its unparsed extension."""
        normalised = []
        for shape, extension in pieces:
            # What epviewer exported needs no translating, and a score on it has been accepted.
            if not extension.maker:
                shape = normalise_attributes(shape)
            normalised.append(ShapePiece(shape, extension))
        photo.shapes = join_pieces(normalised, f"import:{photo.label_file.name}")
        self.attach_extension(photo, raw_extension)
        self.photos.append(photo)

    def attach_extension(self, photo: ListedPhoto, raw_extension: object) -> None:
        """Parse a photo's extension and give it to the photo. What is damaged is reported."""
        try:
            photo.extension = parse_extension(EMPTY_PHOTO_EXTENSION, raw_extension)
        except ValueError as error:
            self.report_problem(photo.label_file, f"epviewer's data for {photo.name}", error)
            photo.is_unfinished = True  # the data may have said so
        try:
            if photo.extension.plane:
                check_plane_sizes(photo.extension.plane)
        except ValueError as error:
            self.report_problem(photo.label_file, f"the homography of {photo.name}", error)
            photo.extension = photo.extension.model_copy(update={"plane": None})

    @contextmanager
    def catch_entry_errors(self, file: Path, location: str = "") -> Iterator[None]:
        """Report an error inside the block, so that it costs only this file or this entry of it."""
        try:
            yield
        except (ValueError, UserError) as error:
            if isinstance(error, UserError) and not str(error).startswith(str(file)):
                raise  # it is in a file that all the entries need
            self.report_problem(file, location, error)

    @contextmanager
    def catch_shape_errors(
        self, photo: ListedPhoto, location: str, label_name: object
    ) -> Iterator[None]:
        """Call `skip_shape` for an error inside the block, so that it costs only one object."""
        try:
            yield
        except (ValueError, UserError) as error:
            self.skip_shape(photo, location, label_name, error)

    def skip_shape(
        self, photo: ListedPhoto, location: str, label_name: object, error: Exception
    ) -> None:
        """Report a bad object, and leave its label incomplete so that it is not background."""
        label = None
        if label_name:
            with suppress(ValueError):
                label = self.register_label(label_name, photo.label_file)
        if label:
            location = f"{location} ({label})"
        self.report_problem(photo.label_file, location, error)
        photo.skipped_labels.append(label)

    def report_problem(self, file: Path, location: str, error: Exception) -> None:
        """Add the problem "FILE: LOCATION: REASON". The location may be empty."""
        reason = describe_validation_error(error).removeprefix(f"{file}: ")
        self.messages.problems.append(": ".join(filter(None, (str(file), location, reason))))

    def find_ancestor(self, file: Path, *names: str) -> tuple[Path | None, str]:
        """The nearest folder above a file with one of these names, and the file's subfolder in it.

        For set/labels/val/a.txt and "labels", they are set/labels and "val". The search ends two
        folders above the root.
        """
        for ancestor in file.parents:
            if ancestor.name.lower() in names:
                return ancestor, "/".join(file.parent.parts[len(ancestor.parts) :])
            if ancestor == self.root.parent.parent:
                break
        return None, ""

    def dataset_folder_of(self, file: Path, *subfolders: str) -> str:
        """The part of the data set that a file is in, such as "task 1/val".

        It is the file's relative folder, without the names that only say that they hold labels.
        """
        label_folder, _ = self.find_ancestor(file, *LABEL_FOLDER_NAMES)
        start = min(len(self.root.parts), len((label_folder or file).parts))
        parts = (*file.parent.parts[start:], *subfolders)
        return "/".join(part for part in parts if part and part.lower() not in LABEL_FOLDER_NAMES)


def parse_photo_name(name: object) -> str:
    """A photo's name, path or URL with forward slashes and no query. Raises ValueError."""
    if not isinstance(name, str) or not name.strip() or "\0" in name:
        raise ValueError("it names no photo")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"its photo's name is over the limit of {MAX_NAME_LENGTH:,} letters")
    return posixpath.normpath(_URL_WITH_QUERY.sub(r"\1", name).replace("\\", "/"))


def validate_shape(shape: Shape) -> Shape:
    """Return the shape, or raise ValueError if its points make no shape of its kind."""
    shape.validate()
    return shape


def ellipse_shape(label: str, ellipse: Ellipse) -> Shape:
    """The shape of an ellipse in pixels. Raises ValueError."""
    if min(ellipse.major, ellipse.minor) <= 0:
        raise ValueError("its radius is zero")
    return validate_shape(Shape(label, ShapeKind.ELLIPSE, (as_points(ellipse.rim_points(5)),)))
