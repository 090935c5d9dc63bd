"""`epviewer detect`: many photos in, one COCO file out."""

import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

from epviewer.cli.console import say
from epviewer.formats.found import found_entry, write_found
from epviewer.formats.journal import Journal
from epviewer.pursuit.detector import Detector
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import Device, Recipe, Settings
from epviewer.pursuit.watching import Sitting, Watched
from epviewer.scene.errors import UserError, cause
from epviewer.scene.folders import photos_in
from epviewer.scene.garbage import uncollected
from epviewer.scene.photo import SUFFIXES, Photo, read_photo
from epviewer.scene.progress import Report
from epviewer.scene.steps import Step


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
    with uncollected(for_good=True):
        detector = load_detector(model, recipe, device, report)
    info = {"epviewer": version("epviewer"), "recipe": detector.recipe, "model": detector.identity}
    info |= settings.spelt_out(detector.recipe)
    journal = Journal(out, info, resume)
    keys = {name: _journal_key(name, path) for name, path in photos.items()}
    undone = {
        name: path
        for name, path in photos.items()
        if keys[name] not in journal or (figures and not all(map(Path.exists, figures.paths(name))))
    }
    first = len(photos) - len(undone)
    with closing(decoded_ahead(list(undone.values()))) as decoded:
        for done, (name, coming) in enumerate(zip(undone, decoded, strict=True), first):
            started, steps = perf_counter(), list[Step]()
            try:
                photo = coming.result()
            except UserError as error:
                say(str(error))
                complete = False
                del keys[name]
                continue
            for step in _steps(detector, photo, settings, watched=bool(figures)):
                steps.append(step)
                report("Detecting", done + step.questions / max(step.budget, 1), len(photos))
            entry = found_entry(name, photo.frame, steps, perf_counter() - started)
            if figures:
                complete &= _draw(figures, name, photo, steps, detector, settings, info)
            journal.add(keys[name], entry)
            if entry["note"]:
                say(f"{photo.path}: {entry['note']}")

    if keys:  # a run that did nothing leaves an earlier result alone
        write_found(out, detector.names, (journal[key] for key in keys.values()), info)
        drawn = f", and the figures to {figures.folder}" if figures else ""
        say(f"wrote {len(keys)} of {len(photos)} photos to {out}{drawn}")
    if keys or not len(journal):
        journal.discard()
    return complete


def decoded_ahead(paths: Sequence[Path]) -> Generator[Future[Photo], None, None]:
    """Each photo is decoded while the one before it is worked on."""
    with ThreadPoolExecutor(1, "job") as pool:
        coming = deque(pool.submit(read_photo, path) for path in paths[:1])
        for path in paths[1:]:
            coming.append(pool.submit(read_photo, path))
            yield coming.popleft()
        yield from coming


def _steps(detector: Detector, photo: Photo, settings: Settings, watched: bool) -> Iterator[Step]:
    if watched:
        return Watched(Sitting(detector, photo), settings, None).steps()
    return detector.steps(photo, settings)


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
    except OSError:
        return name  # decoding it will say why
    return f"{name} {status.st_size} {status.st_mtime_ns}"


def _draw(
    figures: Figures,
    name: str,
    photo: Photo,
    steps: list[Step],
    detector: Detector,
    settings: Settings,
    info: dict[str, Any],
) -> bool:
    """Its modules take a while to load, and most runs need none of them."""
    from epviewer.workspace.pictures import picture_of
    from epviewer.workspace.runs import Setup
    from epviewer.workspace.still import Still

    title, complete = Setup(detector.recipe, Device.AUTO, settings).title, True
    for path in figures.paths(name):
        try:
            from epviewer.ui.figures import save_run

            save_run(
                path, Still(picture_of(photo, name), steps, detector.names, settings), title, info
            )
        except ImportError as error:
            say(f"{path}: cannot draw without Qt's system libraries: {cause(error)}")
            complete = False
        except UserError as error:
            say(str(error))
            complete = False
    return complete
