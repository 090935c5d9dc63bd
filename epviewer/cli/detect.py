"""`epviewer detect`: many photos in, one COCO file out."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

from epviewer.cli.console import say
from epviewer.formats.found import Entry, Journal, found_entry, write_found
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import Device, Recipe, Settings
from epviewer.pursuit.watching import Sitting, Watched
from epviewer.scene.errors import UserError, cause
from epviewer.scene.photo import SUFFIXES, photos_in, read_photo
from epviewer.scene.progress import Report
from epviewer.workspace.pictures import picture_of
from epviewer.workspace.runs import Setup
from epviewer.workspace.still import Still


@dataclass(frozen=True)
class Figures:
    folder: Path
    formats: tuple[str, ...]

    def paths(self, name: str) -> list[Path]:
        return [self.folder / f"{name}.{suffix}" for suffix in dict.fromkeys(self.formats)]


def detect_all(
    sources: Sequence[Path],
    out: Path,
    settings: Settings,
    recipe: Recipe,
    model: Path | None,
    device: str,
    figures: Figures | None,
    resume: bool,
    report: Report,
) -> bool:
    """Returns whether every input could be used. One that cannot is named, and costs no other."""
    if out.is_dir() or out.suffix.lower() in SUFFIXES:
        raise UserError(f"{out}: --out needs the name of a JSON file, not of a folder or a photo")
    photos, complete = _named_photos(sources, figures)
    if not photos:
        return False
    detector = load_detector(model, recipe, device, report)
    info = {"epviewer": version("epviewer"), "recipe": detector.recipe, "model": detector.identity}
    info |= settings.spelt_out(detector.recipe)
    title = Setup(detector.recipe, Device.AUTO, settings).title
    journal = Journal(out, info, resume)

    entries: list[Entry] = []
    for done, (name, path) in enumerate(photos.items()):
        try:
            key = _journal_key(name, path)
            entry = journal.get(key)
            if entry is None or (figures and not all(map(Path.exists, figures.paths(name)))):
                started, photo, steps = perf_counter(), read_photo(path), []
                if figures:
                    run = Watched(Sitting(detector, photo), settings, None).steps()
                else:
                    run = detector.steps(photo, settings)
                for step in run:
                    steps.append(step)
                    report("Detecting", done + step.questions / max(step.budget, 1), len(photos))
                entry = found_entry(name, photo.frame, steps, perf_counter() - started)
                if figures:
                    still = Still(picture_of(photo, name), steps, detector.names, settings)
                    for figure in figures.paths(name):
                        complete &= _draw(figure, still, title, info)
                journal.add(key, entry)
        except UserError as error:
            say(str(error))
            complete = False
            continue
        entries.append(entry)
        if entry["note"]:
            say(f"{path}: {entry['note']}")

    if entries:  # a run that did nothing leaves an earlier result alone
        write_found(out, detector.names, entries, info)
        drawn = f", and the figures to {figures.folder}" if figures else ""
        say(f"wrote {len(entries)} of {len(photos)} photos to {out}{drawn}")
    if entries or not len(journal):
        journal.discard()
    return complete


def _named_photos(sources: Sequence[Path], figures: Figures | None) -> tuple[dict[str, Path], bool]:
    """Each photo once, by its `file_name`, and whether every source had some."""
    found: dict[str, tuple[str, Path]] = {}
    complete = True
    for source in sources:
        if source.is_dir():
            named = [(path.relative_to(source).as_posix(), path) for path in photos_in(source)]
        else:
            named = [(source.name, source)] * os.path.lexists(source)
        if not named:
            say(f"{source}: {'no photos in it' if source.is_dir() else 'no such file or folder'}")
            complete = False
        for name, path in named:
            found.setdefault(os.path.abspath(path), (name, path))  # noqa: PTH100 (keeps links)
    if figures:  # an earlier run's figures are no photos
        for name, _ in list(found.values()):
            for suffix in (".png", ".gif", ".webp"):
                found.pop(os.path.abspath(figures.folder / f"{name}{suffix}"), None)  # noqa: PTH100

    if len(dict(found.values())) < len(found):
        # Two sources use one name, so all are named from the folder that holds them all.
        root = os.path.commonpath(list(found))
        return {
            Path(full).relative_to(root).as_posix(): p for full, (_, p) in found.items()
        }, complete
    return dict(found.values()), complete


def _journal_key(name: str, path: Path) -> str:
    """A photo that changed since the interruption is done again."""
    try:
        status = path.stat()
    except OSError as error:
        raise UserError(f"{path}: {cause(error)}") from error
    return f"{name} {status.st_size} {status.st_mtime_ns}"


def _draw(path: Path, still: Still, title: str, info: dict[str, Any]) -> bool:
    try:
        from epviewer.ui.figures import save_run

        save_run(path, still, title, info)
    except ImportError as error:
        say(f"{path}: cannot draw without Qt's system libraries: {cause(error)}")
    except UserError as error:
        say(str(error))
    else:
        return True
    return False
