"""What a folder holds before an export, and what must become of each file to make room.

Each export leaves a manifest of the files that it wrote, which are all that is ever deleted.
"""

import filecmp
import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from epviewer.outputs.guard import NeedsForceError, OutputGuard
from epviewer.outputs.manifest import OutputEntry, OutputManifest, is_regular_file
from epviewer.photos.decoder import has_photo_suffix
from epviewer.photos.listing import EXPORT_MANIFEST_NAME, is_system_file
from epviewer.photos.name_matching import fold_name
from epviewer.util.errors import UserError
from epviewer.util.files import file_sha256, read_text
from epviewer.util.text import summarise_lines

HIDDEN_PREFIX = ".epviewer-"


@dataclass
class CleanupPlan:
    """The fates of a folder's files, by name. Any other file stays as it is."""

    to_delete: set[str] = field(default_factory=set)
    to_back_up: set[str] = field(default_factory=set)  # moved to a hidden folder
    identical_photos: set[str] = field(default_factory=set)  # photos that need no new copy
    retained_outputs: list[OutputEntry] = field(default_factory=list)  # exported photos that stay


class PreviousExport:
    """The files of an export's folder, which may be missing, or hold no export at all."""

    def __init__(self, destination: Path, guard: OutputGuard, beside_photos: bool = False) -> None:
        """`beside_photos` is for files that belong in the photos' own folder, among others."""
        self._beside_photos = beside_photos
        self._destination = destination  # as the user named it
        self._guard = guard
        self.folder = Path(os.path.realpath(destination))
        self.files = list_folder_files(self.folder)
        self._name_by_folded = {fold_name(name): name for name in self.files}
        entries = OutputManifest(self.folder / EXPORT_MANIFEST_NAME).entries()
        self._manifest = {entry.name: entry for entry in entries}
        # An export of 0.4.0 lists only names, so each of its files may have been corrected.
        self._exported = self.files & (self._manifest.keys() or read_manifest_lines(self.folder))

    def check_replaceable(self) -> None:
        """Raise NeedsForceError for what is clear before the new files are known."""
        if self._guard.force or not self.files:
            return
        if self._exported and not self._manifest:
            reason = "an older epviewer exported it, and its files may have been corrected since"
            raise NeedsForceError(f"{self._destination}: {reason}")
        if self._beside_photos and not self._manifest:
            return
        if not any(entry.kind == self._guard.kind for entry in self._manifest.values()):
            raise NeedsForceError(f"{self._destination}: the folder is not empty")
        label_files = [name for name in self._exported if not has_photo_suffix(name)]
        self._require_force([name for name in label_files if not self._is_unchanged(name)])

    def plan_cleanup(self, temporary: Path, new_outputs: Collection[OutputEntry]) -> CleanupPlan:
        """Decide what becomes of the present files, given the new ones in the temporary folder.

        Raises UserError if something that must stay is in their way.
        """
        self.check_replaceable()
        plan = CleanupPlan()
        in_the_way = set()
        for output in new_outputs:
            if not os.path.lexists(self.folder / output.name):
                continue
            name = self._as_spelt_on_disk(output.name)
            if _is_identical_photo(temporary / output.name, self.folder / name):
                plan.identical_photos.add(output.name)
                if name in self._exported:
                    plan.retained_outputs.append(output)
            else:
                in_the_way.add(name)

        identical = {self._as_spelt_on_disk(name) for name in plan.identical_photos}
        stale = self._exported - in_the_way - identical
        for name in self._photos_to_retain(stale, {output.name for output in new_outputs}):
            stale.remove(name)
            # With no hash, it is still known as exported, and counts as changed.
            unhashed = OutputEntry(name, self._guard.kind, sha256="")
            plan.retained_outputs.append(self._manifest.get(name, unhashed))

        outgoing = in_the_way | stale
        plan.to_delete = self._deletable(outgoing, new_outputs)
        plan.to_back_up = outgoing - plan.to_delete
        return plan

    def _photos_to_retain(self, stale: set[str], new_names: set[str]) -> list[str]:
        """An export without photos keeps the earlier ones, unless their files of labels go."""
        if any(map(has_photo_suffix, new_names)):
            return []
        old_keys = {_pairing_key(name) for name in self._exported if not has_photo_suffix(name)}
        dropped_keys = old_keys - set(map(_pairing_key, new_names))
        return [
            name
            for name in stale
            if has_photo_suffix(name) and _pairing_key(name) not in dropped_keys
        ]

    def _deletable(self, outgoing: set[str], new_outputs: Collection[OutputEntry]) -> set[str]:
        """Those of the outgoing files that need no backup. Raises if any of them may not go."""
        unchanged = set(filter(self._is_unchanged, outgoing))
        for name in sorted(outgoing):
            self._check_removable(name, is_unchanged=name in unchanged)
        self._require_force(outgoing - unchanged)
        # A project that we know nothing of may use a photo, so its last copy is never deleted.
        new_hashes = {output.sha256 for output in new_outputs}
        return {
            name
            for name in unchanged
            if not has_photo_suffix(name) or self._manifest[name].sha256 in new_hashes
        }

    def _check_removable(self, name: str, is_unchanged: bool) -> None:
        if has_photo_suffix(name):
            photos = self._guard.project_photos
            file = self.folder / name
            project = photos.project_storing(file) or photos.project_listing(file, self.folder)
            if project:
                raise UserError(
                    f"{self._destination / name}: {project} uses this photo, which the export "
                    "would have to replace or remove; choose another folder"
                )
        self._guard.check_replaceable(self._destination / name, is_unchanged)

    def _require_force(self, names: Collection[str]) -> None:
        """Raise if there are any such files to replace, and --force was not given."""
        if self._guard.force or not names:
            return
        if changed := self._exported.intersection(names):
            raise NeedsForceError(f"{self._summarise(changed)}: changed since it was exported")
        raise NeedsForceError(f"{self._summarise(names)}: there is a file of that name already")

    def _summarise(self, names: Collection[str]) -> str:
        return summarise_lines([self._destination / name for name in sorted(names)])

    def _is_unchanged(self, name: str) -> bool:
        file = self.folder / name
        if name not in self._manifest or not is_regular_file(file):
            return False
        return file_sha256(file) == self._manifest[name].sha256

    def _as_spelt_on_disk(self, name: str) -> str:
        """The real name of a file that exists, on a volume that may not tell capitals apart."""
        return name if name in self.files else self._name_by_folded.get(fold_name(name), name)


def read_manifest_lines(folder: Path) -> set[str]:
    """The lines of a folder's manifest, if it has one. Those of 0.4.0 are bare names of files."""
    try:
        return set(read_text(folder / EXPORT_MANIFEST_NAME).split("\n"))
    except UserError:
        return set()


def list_folder_files(folder: Path) -> set[str]:
    """The relative names of all files, but for epviewer's and the system's. A link is a file."""
    names = set()
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(HIDDEN_PREFIX)]
        links = [name for name in subfolders if Path(parent, name).is_symlink()]
        relative_parent = Path(parent).relative_to(folder)
        for name in (*files, *links):
            if not (name.startswith(HIDDEN_PREFIX) or is_system_file(name)):
                names.add((relative_parent / name).as_posix())
    return names


def _pairing_key(name: str) -> tuple[str, ...]:
    """What a photo shares with its labels: images/val/a.jpg and labels/val/a.txt give val, a."""
    path = PurePosixPath(name)
    return (*path.parent.parts[1:], path.stem)


def _is_identical_photo(new: Path, old: Path) -> bool:
    return has_photo_suffix(old.name) and old.is_file() and filecmp.cmp(new, old, shallow=False)
