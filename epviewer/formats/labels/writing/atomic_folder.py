"""Writing a folder so that it appears whole or not at all, and costs nobody a file."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from epviewer.formats.labels.writing.previous_export import (
    HIDDEN_PREFIX,
    MANIFEST_FILE,
    CleanupPlan,
    PreviousExport,
    list_folder_files,
)
from epviewer.outputs.guard import OutputGuard
from epviewer.outputs.manifest import OutputEntry, OutputManifest, file_sha256
from epviewer.util.errors import UserError, cause

FileMove = tuple[Path, Path]


def check_export_folder(out: Path, guard: OutputGuard, beside_photos: bool = False) -> None:
    """Raise for what is clear before any slow work."""
    real = os.path.realpath(out)
    if (os.path.lexists(out) or os.path.exists(real)) and not os.path.isdir(real):
        raise UserError(f"{out}: this format needs the name of a folder, not of a file")
    try:
        PreviousExport(out, guard, beside_photos).check_replaceable()
    except OSError as error:
        raise UserError(f"{out}: cannot write: {cause(error)}") from error


@contextmanager
def write_folder_atomically(
    out: Path, guard: OutputGuard, beside_photos: bool = False
) -> Iterator[Path]:
    """A folder to fill, whose files appear in `out` once the block has ended well.

    They take the place of an earlier export's, by the guard's rule.
    """
    check_export_folder(out, guard, beside_photos)
    real = Path(os.path.realpath(out))
    home = real if _is_fixed(real) else real.parent  # for hidden folders, on the same volume
    work = home / f"{HIDDEN_PREFIX}{uuid4().hex[:8]}"
    draft = work / "new"
    discarded = work / "old"
    try:
        draft.mkdir(parents=True)
        yield draft
        names = list_folder_files(draft)
        _check_inside(real, names)
        new = [OutputEntry(name, guard.kind, file_sha256(draft / name)) for name in sorted(names)]
        clearing = PreviousExport(out, guard, beside_photos).plan_cleanup(draft, new)
        written = [output for output in new if output.name not in clearing.identical_photos]
        recorded = sorted([*written, *clearing.retained_outputs], key=lambda output: output.name)
        (draft / MANIFEST_FILE).touch()
        OutputManifest(draft / MANIFEST_FILE).add(recorded)

        moves = []
        if clearing.to_back_up:
            shelf = guard.replaced_folder(home) / real.name
            moves += [(real / name, shelf / name) for name in clearing.to_back_up]
        if home != real and _nothing_stays(real, clearing):
            if real.exists():
                moves.append((real, discarded))
            moves.append((draft, real))
        else:
            # The records go last and come first, so that a kill leaves no file unrecorded.
            moves += [(real / name, discarded / name) for name in clearing.to_delete]
            if os.path.lexists(real / MANIFEST_FILE):
                moves.append((real / MANIFEST_FILE, discarded / MANIFEST_FILE))
            moves.append((draft / MANIFEST_FILE, real / MANIFEST_FILE))
            moves += [(draft / output.name, real / output.name) for output in written]
        _move_all(moves)
        shutil.rmtree(discarded, ignore_errors=True)
        _remove_emptied_folders(real, clearing.to_delete | clearing.to_back_up)
    except OSError as error:
        raise UserError(f"{out}: cannot write: {cause(error)}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):  # it keeps any old file that could not be put back
            for folder, _, _ in os.walk(work, topdown=False):
                Path(folder).rmdir()


def _is_fixed(folder: Path) -> bool:
    """Whether it cannot be swapped for a new one, being in use or fixed in its place."""
    if not folder.is_dir():
        return False
    in_use = Path.cwd().is_relative_to(folder)
    return in_use or folder.is_mount() or not os.access(folder.parent, os.W_OK)


def _nothing_stays(folder: Path, clearing: CleanupPlan) -> bool:
    going = {MANIFEST_FILE, *clearing.to_delete, *clearing.to_back_up}
    return all(
        path.relative_to(folder).as_posix() in going
        for path in folder.rglob("*")
        if path.is_symlink() or not path.is_dir()
    )


def _check_inside(folder: Path, names: Collection[str]) -> None:
    for parent in {(folder / name).parent for name in names}:
        if not parent.resolve().is_relative_to(folder):
            raise UserError(f"{parent}: a link leads out of the folder; choose another folder")


def _move_all(moves: list[FileMove]) -> None:
    """Or, if one fails, none."""
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise


def _remove_emptied_folders(folder: Path, gone: Collection[str]) -> None:
    parents = {parent for name in gone for parent in Path(name).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()
