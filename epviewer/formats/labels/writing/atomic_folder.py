"""Writing a folder so that it appears whole or not at all, and costs nobody a file."""

import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from epviewer.formats.labels.writing.previous_export import (
    HIDDEN_PREFIX,
    CleanupPlan,
    PreviousExport,
    list_folder_files,
)
from epviewer.outputs.guard import OutputGuard
from epviewer.outputs.manifest import OutputEntry, OutputManifest
from epviewer.photos.listing import EXPORT_MANIFEST_NAME
from epviewer.util import disk
from epviewer.util.errors import UserError, cause
from epviewer.util.file_names import check_local_path
from epviewer.util.files import file_sha256


class FileMove(NamedTuple):
    source: Path
    target: Path


def check_export_folder(destination: Path, guard: OutputGuard, beside_photos: bool = False) -> None:
    """Raise UserError if it is clear, before any slow work, that the folder may not be written."""
    check_local_path(destination)
    real_path = os.path.realpath(destination)
    exists = os.path.lexists(destination) or os.path.exists(real_path)
    if exists and not os.path.isdir(real_path):
        raise UserError(f"{destination}: this format needs the name of a folder, not of a file")
    try:
        PreviousExport(destination, guard, beside_photos).check_replaceable()
    except OSError as error:
        raise UserError(f"{destination}: cannot write: {cause(error)}") from error


@contextmanager
def write_folder_atomically(
    destination: Path, guard: OutputGuard, beside_photos: bool = False
) -> Iterator[Path]:
    """Yield a temporary folder, whose files appear in `destination` once the block has ended well.

    They take the place of an earlier export's, by the guard's rule. `beside_photos` is for files
    that belong in the photos' own folder, among others.
    """
    check_export_folder(destination, guard, beside_photos)
    folder = Path(os.path.realpath(destination))
    can_swap = _can_swap(folder)
    hidden_parent = folder.parent if can_swap else folder  # on the same volume either way
    work_folder = hidden_parent / f"{HIDDEN_PREFIX}{uuid4().hex[:8]}"
    temporary = work_folder / "new"
    trash = work_folder / "old"
    try:
        temporary.mkdir(parents=True)
        yield temporary
        names = list_folder_files(temporary)
        _check_inside(folder, names)
        outputs = [
            OutputEntry(name, guard.kind, file_sha256(temporary / name)) for name in sorted(names)
        ]
        plan = PreviousExport(destination, guard, beside_photos).plan_cleanup(temporary, outputs)
        new_outputs = [output for output in outputs if output.name not in plan.identical_photos]
        _write_manifest(temporary, [*new_outputs, *plan.retained_outputs])

        moves = []
        if plan.to_back_up:
            backup = guard.replaced_folder(hidden_parent) / folder.name
            moves += [FileMove(folder / name, backup / name) for name in plan.to_back_up]
        if can_swap and _nothing_stays(folder, plan):
            if folder.exists():
                moves.append(FileMove(folder, trash))
            moves.append(FileMove(temporary, folder))
        else:
            # The manifest goes last and comes first, so that a kill leaves no file unrecorded.
            outgoing = list(plan.to_delete)
            if os.path.lexists(folder / EXPORT_MANIFEST_NAME):
                outgoing.append(EXPORT_MANIFEST_NAME)
            incoming = [EXPORT_MANIFEST_NAME, *(output.name for output in new_outputs)]
            moves += [FileMove(folder / name, trash / name) for name in outgoing]
            moves += [FileMove(temporary / name, folder / name) for name in incoming]
        _move_all_or_none(moves)
        disk.flush_folder(hidden_parent)
        shutil.rmtree(trash, ignore_errors=True)
        _remove_emptied_folders(folder, plan.to_delete | plan.to_back_up)
    except OSError as error:
        raise UserError(f"{destination}: cannot write: {cause(error)}") from error
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        _remove_if_only_folders(work_folder)  # it keeps any old file that could not be put back


def _can_swap(folder: Path) -> bool:
    """Whether a new folder can take its place: it is neither in use nor fixed where it is."""
    if not folder.is_dir():
        return True
    is_in_use = Path.cwd().is_relative_to(folder)
    return not is_in_use and not os.path.ismount(folder) and os.access(folder.parent, os.W_OK)


def _write_manifest(folder: Path, outputs: Sequence[OutputEntry]) -> None:
    path = folder / EXPORT_MANIFEST_NAME
    path.touch()
    OutputManifest(path).add(sorted(outputs, key=lambda output: output.name))


def _nothing_stays(folder: Path, plan: CleanupPlan) -> bool:
    outgoing = {EXPORT_MANIFEST_NAME, *plan.to_delete, *plan.to_back_up}
    return all(
        path.relative_to(folder).as_posix() in outgoing
        for path in folder.rglob("*")
        if path.is_symlink() or not path.is_dir()
    )


def _check_inside(folder: Path, names: Collection[str]) -> None:
    for parent in {(folder / name).parent for name in names}:
        if not parent.resolve().is_relative_to(folder):
            raise UserError(f"{parent}: a link leads out of the folder; choose another folder")


def _move_all_or_none(moves: Sequence[FileMove]) -> None:
    completed = []
    try:
        for move in moves:
            move.target.parent.mkdir(parents=True, exist_ok=True)
            disk.rename(move.source, move.target)
            completed.append(move)
    except BaseException:
        for move in reversed(completed):
            disk.rename(move.target, move.source)
        raise


def _remove_emptied_folders(folder: Path, removed_names: Collection[str]) -> None:
    parents = {parent for name in removed_names for parent in Path(name).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()


def _remove_if_only_folders(root: Path) -> None:
    with suppress(OSError):
        for folder, _, _ in os.walk(root, topdown=False):
            Path(folder).rmdir()
