"""The one rule for what an output may replace.

An earlier output of the same kind is replaced if it has not changed since. Anything else needs
--force, and is then moved to a hidden folder, not deleted. A project, a project's photo and an
input are never replaced.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from epviewer.outputs.manifest import OutputEntry, OutputManifest, file_sha256, fold_name
from epviewer.outputs.project_files import ProjectPhotoLookup, file_id, is_project_file
from epviewer.photos.decoder import PHOTO_SUFFIXES
from epviewer.util.errors import UserError, cause
from epviewer.util.files import atomic_write

MANIFEST_NAME = ".epviewer-outputs"
REPLACED_FOLDER = ".epviewer-replaced"


class NeedsForceError(UserError):
    """A refusal that --force lifts. A dialog can ask about the `reason`, and try again."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason}; choose another name, or add --force"


class OutputGuard:
    """Writes the outputs of one run of a command, by the rule above.

    `kind` says what they are, as in "detections" or "export coco". `protected` are the run's
    inputs. Afterwards, show the user the `notes`.
    """

    def __init__(self, kind: str, force: bool = False, protected: Iterable[Path] = ()) -> None:
        self.kind = kind
        self.force = force
        self.notes: list[str] = []
        self.project_photos = ProjectPhotoLookup()
        self._protected = set(map(file_id, protected)) - {None}
        self._records: dict[Path, OutputManifest] = {}
        self._shelves: dict[Path, Path] = {}

    def check(self, *paths: Path) -> None:
        """Raise unless all these may be written. Call it before any slow work."""
        for path in paths:
            self.check_replaceable(path)
        if self.force:
            return
        taken = [
            p
            for p in paths
            if os.path.lexists(resolve_parent(p)) and not self.is_unchanged_output(p)
        ]
        if taken:
            raise NeedsForceError(f"{summarise_paths(taken)}: {self._why_not_own(taken[0])}")

    def check_replaceable(self, path: Path, own: bool | None = None) -> None:
        """Raise for what even --force does not replace. `own` is for a caller that knows."""
        place = resolve_parent(path)
        if is_project_file(place):
            raise UserError(f"{path}: that is a project's name or file; choose another name")
        if os.path.isdir(place):
            raise UserError(f"{path}: that is a folder; give the name of a file")
        if not os.path.exists(place):
            if blocker := _file_above(place):
                raise UserError(f"{path}: cannot write: {blocker.name} is not a folder")
            return
        if not os.path.isfile(place):
            raise UserError(f"{path}: not a regular file; choose another name")
        if project := self._project_with_photo(place, own):
            raise UserError(f"{path}: that is a photo of {project}; choose another name")
        if self.is_input(place):
            raise UserError(f"{path}: that is one of the inputs; choose another name")

    def is_input(self, path: Path) -> bool:
        return file_id(path) in self._protected

    def is_unchanged_output(self, path: Path) -> bool:
        """Whether it is an earlier output of this kind, unchanged since."""
        place = resolve_parent(path)
        return self._record_of(place.parent).is_unchanged(place.name, self.kind)

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """A draft to write to, which takes the place of `path` once the block has ended well."""
        self.check(path)
        with atomic_write(path) as draft:
            yield draft
            self.check(path)  # the block may have taken long
            place = resolve_parent(path)
            is_foreign = os.path.lexists(place) and not self.is_unchanged_output(place)
            # Recorded first, so that the file is known as ours wherever a kill comes.
            self._record(place, draft)
            if is_foreign:
                place.rename(self.replaced_folder(place.parent) / place.name)

    def register(self, *paths: Path) -> None:
        """Take for our own the files that another function has written, after a `check`."""
        for path in paths:
            try:
                self._record(resolve_parent(path), path)
            except OSError as error:
                raise UserError(f"{path}: cannot write: {cause(error)}") from error

    def unchanged_outputs(self, folder: Path) -> list[Path]:
        """The earlier outputs of this kind that lie in the folder itself, unchanged since."""
        outputs = self._record_of(Path(os.path.realpath(folder))).entries()
        names = {output.name for output in outputs if Path(output.name).name == output.name}
        return [folder / name for name in sorted(names) if self.is_unchanged_output(folder / name)]

    def remove_stale(self, *paths: Path) -> list[Path]:
        """Delete outputs that are out of date. With --force, others' files of those names go aside.

        Returns those that had to stay.
        """
        staying = []
        for path in paths:
            place = resolve_parent(path)
            if not os.path.lexists(place):
                continue
            try:
                self.check(path)
                if self.is_unchanged_output(place):
                    place.unlink()
                else:
                    place.rename(self.replaced_folder(place.parent) / place.name)
            except (UserError, OSError):
                staying.append(path)
        return staying

    def replaced_folder(self, folder: Path) -> Path:
        """A new hidden folder, which keeps what this run would otherwise destroy."""
        if folder not in self._shelves:
            (folder / REPLACED_FOLDER).mkdir(exist_ok=True)
            now = datetime.now().astimezone().strftime("%Y-%m-%d-%H%M%S-")
            self._shelves[folder] = Path(tempfile.mkdtemp(prefix=now, dir=folder / REPLACED_FOLDER))
            self.notes.append(f"what was replaced is kept in {self._shelves[folder]}")
        return self._shelves[folder]

    def _project_with_photo(self, place: Path, own: bool | None) -> Path | None:
        """A picture of ours in a project's folder becomes its photo once it is labelled."""
        if not has_photo_suffix(place) and not has_photo_suffix(Path(os.path.realpath(place))):
            return None
        if project := self.project_photos.project_storing(place):
            return project
        project = self.project_photos.project_listing(place)
        if project and own is None:
            own = self.is_unchanged_output(place)
        return None if own else project

    def _why_not_own(self, path: Path) -> str:
        place = resolve_parent(path)
        for output in self._record_of(place.parent).entries():
            if fold_name(output.name) == fold_name(place.name) and output.kind == self.kind:
                return "it has changed since epviewer wrote it"
        return "there is a file of that name already"

    def _record(self, place: Path, content: Path) -> None:
        output = OutputEntry(name=place.name, kind=self.kind, sha256=file_sha256(content))
        self._record_of(place.parent).add([output])

    def _record_of(self, folder: Path) -> OutputManifest:
        if folder not in self._records:
            self._records[folder] = OutputManifest(folder / MANIFEST_NAME)
        return self._records[folder]


def resolve_parent(path: Path) -> Path:
    """Where a name leads once its folders exist, past their links and any `..`."""
    return Path(os.path.realpath(path.parent), path.name)


def has_photo_suffix(path: Path | str) -> bool:
    return str(path).lower().endswith(PHOTO_SUFFIXES)


def summarise_paths(paths: list[Path]) -> str:
    """For the start of a message about them all."""
    return f"{paths[0]} (and {len(paths) - 1:,} more)" if len(paths) > 1 else str(paths[0])


def _file_above(place: Path) -> Path | None:
    """A file that stands where a folder is needed."""
    nearest = next(filter(os.path.exists, place.parents), None)
    return None if nearest is None or nearest.is_dir() else nearest
