"""What every reader fills in: labels as files list them, before their photos are found."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from epviewer.formats.dialects import understood
from epviewer.formats.kinds import Format
from epviewer.formats.own import NO_PHOTO, OwnPhoto, Piece, joined, read_own
from epviewer.formats.sizes import check_sizes
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.scene.errors import UserError
from epviewer.scene.files import first_problem
from epviewer.scene.labels import Kind, Shape, as_points
from epviewer.scene.reframing import Unsized
from epviewer.scene.remarks import Remarks

T = TypeVar("T")

CONTAINERS = "annotations", "labels", "xmls"  # folders whose names say only that they hold labels
UNNAMED = "unnamed"
MOST_LETTERS = 1000  # of a label or a photo's name
_WEB_QUERY = re.compile(r"^(https?://[^?#]*)[?#].*")


@dataclass
class Listed:
    """One photo's labels."""

    file: Path  # where they are written
    name: str  # the photo's, with forward slashes
    frame: Frame | None
    folders: Sequence[Path]  # the usual places from which `name` counts
    within: str = ""  # the part of the data set that it is in, for telling namesakes apart
    twin: bool = False  # the photo may be named as the file is, whatever `name` says
    unsized: Unsized | None = None
    last_seen: str = ""  # the photo's path on the machine where it was labelled
    shapes: list[Shape] = field(default_factory=list)
    lost: list[str | None] = field(default_factory=list)  # labels with a gap; None for any
    says_all: bool = True  # that what it does not list is not in the photo
    own: OwnPhoto = NO_PHOTO
    split: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)
    embedded: Callable[[], bytes] | None = None  # reads the photo out of the file
    categories: Sequence[str] | None = None  # those it was labelled for, if not the listing's
    looked_for: Collection[str] | None = None  # if the source vouches for only these categories
    unfinished: bool = False  # it lists all that was drawn, and nothing says that this is all

    @property
    def is_ours(self) -> bool:
        """Whether epviewer exported these labels."""
        return self.own.done is not None


@dataclass(frozen=True)
class SplitList:
    """A file that names the photos of a split, one a line."""

    split: str
    file: Path
    entries: Sequence[str]


class Listing:
    def __init__(self, root: Path) -> None:
        self.root = root  # the folder that was given, or the file's
        self.photos: list[Listed] = []
        self.categories: dict[str, dict[str, Any]] = {}  # the attributes of each, by name
        self.declares_categories = False  # the source lists its classes, used or not
        self.colours: dict[str, str] = {}
        self.formats: list[Format] = []  # of the files that were read
        self.names_file: Path | None = None  # of YOLO's classes, if the user has chosen one
        self.split_lists: dict[tuple[Path, str], SplitList] = {}  # by their file and split
        self.remarks = Remarks()
        self._names: tuple[str, ...] = ()
        self._lookups: dict[int, tuple[Sequence[str], Collection[str]]] = {}
        self._known: dict[tuple[object, Path], Any] = {}

    def once(self, find: Callable[..., T], folder: Path, *rest: object) -> T:
        """What many files share, such as their classes' names, is looked up for the first."""
        if (find, folder) not in self._known:
            self._known[find, folder] = find(folder, *rest)
        return cast(T, self._known[find, folder])

    def category_names(self) -> tuple[str, ...]:
        """One tuple for every photo, since there may be as many categories as photos."""
        if len(self._names) != len(self.categories):
            self._names = tuple(self.categories)
        return self._names

    def shared_lookup(self, names: Sequence[str]) -> Collection[str]:
        """Names that many photos share, in their order and quick to look up."""
        if id(names) not in self._lookups:
            self._lookups[id(names)] = names, dict.fromkeys(names)  # which keeps the id in use
        return self._lookups[id(names)][1]

    def label(self, name: object, file: Path) -> str:
        """Enters a category. Raises ValueError."""
        if isinstance(name, dict | list):
            raise ValueError("its label is not text")
        label = " ".join(str("" if name is None else name).replace("\0", " ").split())
        if len(label) > MOST_LETTERS:
            raise ValueError(f"its label is over the limit of {MOST_LETTERS:,} letters")
        if not label:
            self.remarks.note("label", f"with no name, now called '{UNNAMED}'", str(file))
        self.categories.setdefault(label or UNNAMED, {})
        return label or UNNAMED

    def add(self, photo: Listed, pieces: Sequence[Piece], own: object) -> None:
        # What epviewer exported needs no translating, and a score on it has been accepted.
        pieces = [
            piece if piece.own.maker else piece._replace(shape=understood(piece.shape))
            for piece in pieces
        ]
        photo.shapes = joined(pieces, f"import:{photo.file.name}")
        self.read_own(photo, own)
        self.photos.append(photo)

    def read_own(self, photo: Listed, own: object) -> None:
        place = f"epviewer's data for {photo.name}"
        try:
            photo.own = read_own(NO_PHOTO, own)
        except ValueError as error:
            self.set_aside(photo.file, place, error)
            photo.unfinished = True  # the data may have said so
        try:
            if photo.own.plane:
                check_sizes(photo.own.plane)
        except ValueError as error:
            self.set_aside(photo.file, f"the homography of {photo.name}", error)
            photo.own = photo.own.model_copy(update={"plane": None})

    @contextmanager
    def entry(self, file: Path, place: str = "") -> Iterator[None]:
        """A fault inside the block is named, and costs only this entry."""
        try:
            yield
        except (ValueError, UserError) as error:
            if isinstance(error, UserError) and not str(error).startswith(str(file)):
                raise  # it is in a file that all the entries need
            self.set_aside(file, place, error)

    @contextmanager
    def shape(self, photo: Listed, place: str, name: object) -> Iterator[None]:
        """The same for one object of a photo."""
        try:
            yield
        except (ValueError, UserError) as error:
            self.lose(photo, place, name, error)

    def lose(self, photo: Listed, place: str, name: object, error: Exception) -> None:
        """An object that is set aside must not pass for background."""
        label = None
        with suppress(ValueError):
            label = self.label(name, photo.file) if name else None
        self.set_aside(photo.file, place + f" ({label})" * bool(label), error)
        photo.lost.append(label)

    def set_aside(self, file: Path, place: str, error: Exception) -> None:
        why = first_problem(error).removeprefix(f"{file}: ")
        self.remarks.problems.append(": ".join(filter(None, (str(file), place, why))))

    def above(self, file: Path, *names: str) -> tuple[Path | None, str]:
        """The nearest folder above a file that has one of these names, and the way down from it."""
        for top in file.parents:
            if top.name.lower() in names:
                return top, "/".join(file.parent.parts[len(top.parts) :])
            if top == self.root.parent.parent:
                break
        return None, ""

    def within(self, file: Path, *more: str) -> str:
        """The way to a file, without the folders that only say that it holds labels."""
        top = self.above(file, *CONTAINERS)[0]
        start = min(len(self.root.parts), len(top.parts) if top else len(file.parts))
        parts = (*file.parent.parts[start:], *more)
        return "/".join(part for part in parts if part and part.lower() not in CONTAINERS)


def photo_name(name: object) -> str:
    """Either kind of slash is accepted. Raises ValueError."""
    if not isinstance(name, str) or not name.strip() or "\0" in name:
        raise ValueError("it names no photo")
    if len(name) > MOST_LETTERS:
        raise ValueError(f"its photo's name is over the limit of {MOST_LETTERS:,} letters")
    return posixpath.normpath(_WEB_QUERY.sub(r"\1", name).replace("\\", "/"))


def checked(shape: Shape) -> Shape:
    shape.check()
    return shape


def ellipse_shape(label: str, ellipse: Ellipse) -> Shape:
    if min(ellipse.major, ellipse.minor) <= 0:
        raise ValueError("its radius is zero")
    return checked(Shape(label, Kind.ELLIPSE, (as_points(ellipse.rim(5)),)))
