"""What a folder holds before an export, and what must become of each file to make room."""

import filecmp
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from epviewer.outputs.guard import NeedsForceError, OutputGuard, has_photo_suffix, summarise_paths
from epviewer.outputs.manifest import (
    OutputEntry,
    OutputManifest,
    file_sha256,
    fold_name,
    is_regular_file,
)
from epviewer.util.errors import UserError
from epviewer.util.files import read_text

MANIFEST_FILE = (
    ".epviewer-export"  # the record of what was written, which is all that is ever removed
)
HIDDEN_PREFIX = ".epviewer-"


@dataclass
class CleanupPlan:
    """The fates of a folder's files, by name. Any other file stays as it is."""

    to_delete: set[str] = field(default_factory=set)
    to_back_up: set[str] = field(default_factory=set)  # moved to a hidden folder
    identical_photos: set[str] = field(default_factory=set)  # photos that need no new copy
    retained_outputs: list[OutputEntry] = field(default_factory=list)  # exported photos that stay


class PreviousExport:
    """The files of a folder, which may be missing, or hold no export at all."""

    def __init__(self, out: Path, guard: OutputGuard, beside_photos: bool = False) -> None:
        """`beside_photos` is for files that belong in the photos' own folder, among others."""
        self._beside_photos = beside_photos
        self._out = out
        self._guard = guard
        self.folder = Path(os.path.realpath(out))
        self.files = list_folder_files(self.folder)
        self._outputs = {
            one.name: one for one in OutputManifest(self.folder / MANIFEST_FILE).entries()
        }
        self._by_folded_name = {fold_name(name): name for name in self.files}
        self._exported = self.files & (self._outputs.keys() or self._names_without_hashes())

    def check_replaceable(self) -> None:
        """Raise for what is clear before the new files are known."""
        if self._guard.force or not self.files:
            return
        if self._exported and not self._outputs:
            why = "an older epviewer exported it, and its files may have been corrected since"
            raise NeedsForceError(f"{self._out}: {why}")
        if self._beside_photos and not self._outputs:
            return
        if not any(output.kind == self._guard.kind for output in self._outputs.values()):
            raise NeedsForceError(f"{self._out}: the folder is not empty")
        self._need_force(
            [n for n in self._exported if not has_photo_suffix(n) and not self._unchanged(n)]
        )

    def plan_cleanup(self, draft: Path, new: Collection[OutputEntry]) -> CleanupPlan:
        """Raises if something that must not go is in the way of the `new` files."""
        self.check_replaceable()
        clearing = CleanupPlan()
        in_the_way = set()
        for output in new:
            if not os.path.lexists(self.folder / output.name):
                continue
            name = self._as_spelt_on_disk(output.name)
            if has_photo_suffix(name) and _same_content(draft / output.name, self.folder / name):
                clearing.identical_photos.add(output.name)
                if name in self._exported:
                    clearing.retained_outputs.append(output)
            else:
                in_the_way.add(name)

        left_over = (
            self._exported
            - in_the_way
            - set(map(self._as_spelt_on_disk, clearing.identical_photos))
        )
        for name in self._photos_that_still_fit(left_over, {output.name for output in new}):
            left_over.remove(name)
            if name in self._outputs:
                clearing.retained_outputs.append(self._outputs[name])
            else:  # with no hash, it is still known as exported, and counts as changed
                clearing.retained_outputs.append(OutputEntry(name, self._guard.kind, sha256=""))

        going = in_the_way | left_over
        unchanged = set(filter(self._unchanged, going))
        for name in sorted(going):
            self._check_may_go(name, own=name in unchanged)
        self._need_force(going - unchanged)

        new_hashes = {output.sha256 for output in new}
        for name in going:
            # A project that we know nothing of may use a photo, so its last copy is never deleted.
            if name in unchanged and (
                not has_photo_suffix(name) or self._outputs[name].sha256 in new_hashes
            ):
                clearing.to_delete.add(name)
            else:
                clearing.to_back_up.add(name)
        return clearing

    def _photos_that_still_fit(self, left_over: set[str], new: set[str]) -> list[str]:
        """An export without photos keeps the earlier ones, unless their files of labels go."""
        if any(map(has_photo_suffix, new)):
            return []
        earlier = {_subject(name) for name in self._exported if not has_photo_suffix(name)}
        unlabelled = earlier - set(map(_subject, new))
        return [
            name
            for name in left_over
            if has_photo_suffix(name) and _subject(name) not in unlabelled
        ]

    def _check_may_go(self, name: str, own: bool) -> None:
        if has_photo_suffix(name):
            photos = self._guard.project_photos
            file = self.folder / name
            if user := photos.project_storing(file) or photos.project_listing(file, self.folder):
                raise UserError(
                    f"{self._out / name}: {user} uses this photo, which the export would have to "
                    "replace or remove; choose another folder"
                )
        self._guard.check_replaceable(self._out / name, own)

    def _need_force(self, names: Collection[str]) -> None:
        if self._guard.force or not names:
            return
        if changed := sorted(self._exported.intersection(names)):
            files = summarise_paths([self._out / name for name in changed])
            raise NeedsForceError(f"{files}: changed since it was exported")
        files = summarise_paths([self._out / name for name in sorted(names)])
        raise NeedsForceError(f"{files}: there is a file of that name already")

    def _unchanged(self, name: str) -> bool:
        file = self.folder / name
        if name not in self._outputs or not is_regular_file(file):
            return False
        return file_sha256(file) == self._outputs[name].sha256

    def _as_spelt_on_disk(self, name: str) -> str:
        """For the name of a file that exists, on a volume that may not tell capitals apart."""
        return name if name in self.files else self._by_folded_name.get(fold_name(name), name)

    def _names_without_hashes(self) -> set[str]:
        """An export of 0.4.0 lists only names, so each of its files may have been corrected."""
        with suppress(UserError):
            return set(read_text(self.folder / MANIFEST_FILE).split("\n"))
        return set()


def list_folder_files(folder: Path) -> set[str]:
    """By their relative names, without epviewer's hidden ones. A link counts as a file."""
    names = set()
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(HIDDEN_PREFIX)]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        within = Path(parent).relative_to(folder)
        for name in (*files, *links):
            if not name.startswith(HIDDEN_PREFIX):
                names.add((within / name).as_posix())
    return names


def _subject(name: str) -> tuple[str, ...]:
    """What a photo shares with its labels: images/val/a.jpg and labels/val/a.txt give val, a."""
    path = PurePosixPath(name)
    return (*path.parent.parts[1:], path.stem)


def _same_content(new: Path, old: Path) -> bool:
    return old.is_file() and filecmp.cmp(new, old, shallow=False)
