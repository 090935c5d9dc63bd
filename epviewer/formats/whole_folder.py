"""Writing a folder so that it appears whole or not at all, and costs nobody a file."""

import filecmp
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from epviewer.scene.errors import UserError, cause
from epviewer.scene.files import read_text
from epviewer.scene.photo import SUFFIXES

CONTENTS = ".epviewer-export"  # lists what was written, which is all that a later export deletes


@contextmanager
def whole_folder(out: Path, force: bool, precious: Collection[Path]) -> Iterator[Path]:
    """A folder to fill, whose files appear in `out` once the block has ended well.

    The `precious` files, and photos that no export wrote, are never replaced or deleted.
    """
    real = out.resolve()
    # The folder itself can be swapped for a new one, unless it is in use or fixed in its place.
    fixed = real.is_dir() and (
        Path.cwd().is_relative_to(real) or real.is_mount() or not os.access(real.parent, os.W_OK)
    )
    work = (real if fixed else real.parent) / f".epviewer-{uuid4().hex[:8]}"
    draft, bin_ = work / "new", work / "old"
    try:
        check_free(out, force)
        draft.mkdir(parents=True)
        yield draft
        old = {name for name in _files(real) if not name.startswith(work.name)}
        if old and not force:
            raise UserError(f"{out}: another program has written to the folder meanwhile")
        new, ours = _files(draft), _listed(real)
        kept = set(map(os.path.realpath, precious)) if old else set()
        spared = {name for name in old if os.path.realpath(real / name) in kept}
        spared |= {name for name in old - ours if name.lower().endswith(SUFFIXES)}
        for name in new & spared:
            if not filecmp.cmp(draft / name, real / name, shallow=False):
                raise UserError(f"{out / name}: it would be overwritten; choose another folder")
        (draft / CONTENTS).write_text("".join(f"{n}\n" for n in sorted(new - spared)), "utf-8")
        if old <= ours - spared and not fixed:
            moves = [(real, bin_)] * real.exists() + [(draft, real)]
        else:
            going, coming = old & (ours | new) - spared, {*new, CONTENTS} - spared
            _check_inside(real, coming)
            moves = [(real / name, bin_ / name) for name in going]
            moves += [(draft / name, real / name) for name in coming]
        _move_all(moves)
        shutil.rmtree(bin_, ignore_errors=True)
    except OSError as error:
        raise UserError(f"{out}: cannot write: {cause(error)}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):  # it keeps any old file that could not be put back
            for folder, _, _ in os.walk(work, topdown=False):
                Path(folder).rmdir()


def check_free(out: Path, force: bool) -> None:
    if os.path.lexists(out) and not os.path.isdir(out):
        raise UserError(f"{out}: this format needs the name of a folder, not of a file")
    if not force and os.path.isdir(out) and any(out.iterdir()):
        raise UserError(f"{out}: the folder is not empty; choose another, or add --force")


def _files(folder: Path) -> set[str]:
    """A link counts as a file."""
    return {
        Path(parent, name).relative_to(folder).as_posix()
        for parent, folders, files in os.walk(folder)
        for name in (*files, *(one for one in folders if Path(parent, one).is_symlink()))
    }


def _listed(folder: Path) -> set[str]:
    with suppress(UserError):
        return {CONTENTS, *read_text(folder / CONTENTS).split("\n")}
    return {CONTENTS}


def _check_inside(folder: Path, names: Collection[str]) -> None:
    for parent in {(folder / name).parent for name in names}:
        if not parent.resolve().is_relative_to(folder):
            raise UserError(f"{parent}: a link leads out of the folder; choose another folder")


def _move_all(moves: list[tuple[Path, Path]]) -> None:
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
