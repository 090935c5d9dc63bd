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

from epviewer.outputs.manifest import OutputEntry, OutputManifest
from epviewer.outputs.project_files import ProjectPhotoLookup, file_id, is_project_file
from epviewer.photos.decoder import has_photo_suffix
from epviewer.photos.name_matching import fold_name
from epviewer.util import disk
from epviewer.util.errors import UserError, cause
from epviewer.util.file_names import check_local_path
from epviewer.util.files import atomic_write, file_sha256
from epviewer.util.text import summarise_lines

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
        self._input_ids = set(map(file_id, protected)) - {None}
        # Both are keyed by the folder that is written to.
        self._manifests: dict[Path, OutputManifest] = {}
        self._replaced_folders: dict[Path, Path] = {}

    def check(self, *paths: Path) -> None:
        """Raise unless all these may be written. Call it before any slow work."""
        for path in paths:
            self.check_replaceable(path)
        if self.force:
            return
        taken = [path for path in paths if self._needs_force(path)]
        if taken:
            raise NeedsForceError(f"{summarise_lines(taken)}: {self._why_needs_force(taken[0])}")

    def check_replaceable(self, path: Path, is_unchanged: bool | None = None) -> None:
        """The part of `check` that --force does not lift: projects, their photos and inputs.

        A caller that knows whether the file is an unchanged output says so in `is_unchanged`.
        """
        check_local_path(path)
        resolved = resolve_parent(path)
        if is_project_file(resolved):
            raise UserError(f"{path}: that is a project's name or file; choose another name")
        if os.path.isdir(resolved):
            raise UserError(f"{path}: that is a folder; give the name of a file")
        if not os.path.exists(resolved):
            if blocker := _file_above(resolved):
                raise UserError(f"{path}: cannot write: {blocker.name} is not a folder")
            return
        if not os.path.isfile(resolved):
            raise UserError(f"{path}: not a regular file; choose another name")
        if project := self._project_with_photo(resolved, is_unchanged):
            raise UserError(f"{path}: that is a photo of {project}; choose another name")
        if self.is_input(resolved):
            raise UserError(f"{path}: that is one of the inputs; choose another name")
        try:
            disk.check_not_held(resolved)
        except OSError as error:
            raise UserError(f"{path}: cannot write: {cause(error)}") from error

    def is_input(self, path: Path) -> bool:
        """Whether it is one of the `protected` files, under any of that file's names."""
        return file_id(path) in self._input_ids

    def is_unchanged_output(self, path: Path) -> bool:
        """Whether it is an earlier output of this kind, unchanged since."""
        resolved = resolve_parent(path)
        return self._manifest(resolved.parent).is_unchanged(resolved.name, self.kind)

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a temporary path, which replaces `path` if the block ends without an error."""
        self.check(path)
        with atomic_write(path) as temporary:
            yield temporary
            self.check(path)  # the block may have taken long
            resolved = resolve_parent(path)
            is_foreign = self._needs_force(resolved)
            # Listed first, so that the file is known as ours whenever the process is killed.
            self._add_to_manifest(resolved, temporary)
            if is_foreign:
                self._move_to_replaced(resolved)

    def register(self, *paths: Path) -> None:
        """List as outputs the files that another function has written, after a `check`."""
        for path in paths:
            try:
                self._add_to_manifest(resolve_parent(path), path)
            except OSError as error:
                raise UserError(f"{path}: cannot write: {cause(error)}") from error

    def unchanged_outputs(self, folder: Path) -> list[Path]:
        """The earlier outputs of this kind that lie in the folder itself, unchanged since."""
        entries = self._manifest(Path(os.path.realpath(folder))).entries()
        names = {entry.name for entry in entries if Path(entry.name).name == entry.name}
        return [folder / name for name in sorted(names) if self.is_unchanged_output(folder / name)]

    def remove_stale(self, *paths: Path) -> list[Path]:
        """Delete outputs that are out of date, and return the paths that had to stay.

        With --force, other files of those names are moved to the replaced folder.
        """
        staying = []
        for path in paths:
            resolved = resolve_parent(path)
            if not os.path.lexists(resolved):
                continue
            try:
                self.check(path)
                if self.is_unchanged_output(resolved):
                    resolved.unlink()
                else:
                    self._move_to_replaced(resolved)
            except (UserError, OSError):
                staying.append(path)
        return staying

    def replaced_folder(self, folder: Path) -> Path:
        """This run's hidden folder within `folder`, which keeps what it would otherwise destroy."""
        if folder not in self._replaced_folders:
            parent = folder / REPLACED_FOLDER
            parent.mkdir(exist_ok=True)
            now = datetime.now().astimezone().strftime("%Y-%m-%d-%H%M%S-")
            created = Path(tempfile.mkdtemp(prefix=now, dir=parent))
            self._replaced_folders[folder] = created
            self.notes.append(f"what was replaced is kept in {created}")
        return self._replaced_folders[folder]

    def _move_to_replaced(self, path: Path) -> None:
        disk.rename(path, self.replaced_folder(path.parent) / path.name)

    def _project_with_photo(self, path: Path, is_unchanged: bool | None) -> Path | None:
        """The project whose photo this file is, if any.

        An image that we wrote into a project's folder becomes its photo once it is labelled.
        """
        if not has_photo_suffix(path) and not has_photo_suffix(os.path.realpath(path)):
            return None
        if project := self.project_photos.project_storing(path):
            return project
        project = self.project_photos.project_listing(path)
        if project and is_unchanged is None:
            is_unchanged = self.is_unchanged_output(path)
        return None if is_unchanged else project

    def _needs_force(self, path: Path) -> bool:
        return os.path.lexists(resolve_parent(path)) and not self.is_unchanged_output(path)

    def _why_needs_force(self, path: Path) -> str:
        resolved = resolve_parent(path)
        for entry in self._manifest(resolved.parent).entries():
            if fold_name(entry.name) == fold_name(resolved.name) and entry.kind == self.kind:
                return "it has changed since epviewer wrote it"
        return "there is a file of that name already"

    def _add_to_manifest(self, destination: Path, written_file: Path) -> None:
        entry = OutputEntry(name=destination.name, kind=self.kind, sha256=file_sha256(written_file))
        self._manifest(destination.parent).add([entry])

    def _manifest(self, folder: Path) -> OutputManifest:
        if folder not in self._manifests:
            self._manifests[folder] = OutputManifest(folder / MANIFEST_NAME)
        return self._manifests[folder]


def resolve_parent(path: Path) -> Path:
    """Where a name leads once its folders exist, past their links and any `..`."""
    return Path(os.path.realpath(path.parent), path.name)


def _file_above(path: Path) -> Path | None:
    """A file that stands where one of the path's folders is needed."""
    for parent in path.parents:
        if os.path.exists(parent):
            return None if parent.is_dir() else parent
    return None
