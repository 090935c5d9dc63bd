"""`epviewer detect`: many photos in, one COCO file out."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

from epviewer.cli.console import say
from epviewer.cli.detect_files import Destination, Guards, named_photos
from epviewer.formats.found import found_entry, write_found
from epviewer.formats.journal import Journal
from epviewer.pursuit.detector import Detector
from epviewer.pursuit.folder import model_folder
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import Device, Recipe, Settings
from epviewer.pursuit.watching import Sitting, Watched
from epviewer.scene.errors import UserError, cause
from epviewer.scene.garbage import uncollected
from epviewer.scene.overwriting import OutputGuard
from epviewer.scene.photo import Photo, read_photo
from epviewer.scene.progress import Report
from epviewer.scene.steps import Step


def detect_all(
    sources: Sequence[Path],
    to: Destination,
    settings: Settings,
    recipe: Recipe,
    model: Path | None,
    device: str,
    report: Report,
) -> bool:
    """Returns whether every input could be used. One that cannot is named, and costs no other."""
    photos, complete = named_photos(sources, to.figures)
    if not photos:
        return False
    model_files = model_folder(model, recipe).glob("*")
    guards = Guards(to, photos, inputs=[*photos.values(), *model_files])
    with uncollected(for_good=True):
        detector = load_detector(model, recipe, device, report)
    try:
        return _detect(photos, to, guards, detector, settings, report) and complete
    finally:
        for note in guards.notes:
            say(note)


def _detect(
    photos: dict[str, Path],
    to: Destination,
    guards: Guards,
    detector: Detector,
    settings: Settings,
    report: Report,
) -> bool:
    info = {"epviewer": version("epviewer"), "recipe": detector.recipe, "model": detector.identity}
    info |= settings.spelt_out(detector.recipe)
    journal = Journal(to.out, info, guards.detections, to.resume)
    keys = {name: _journal_key(name, path) for name, path in photos.items()}

    def is_finished(name: str) -> bool:
        return keys[name] in journal and all(map(guards.figures.is_own, to.figures_of(name)))

    undone = {name: path for name, path in photos.items() if not is_finished(name)}
    first = len(photos) - len(undone)
    complete = True
    with closing(decoded_ahead(list(undone.values()))) as decoded:
        for done, (name, coming) in enumerate(zip(undone, decoded, strict=True), first):
            started = perf_counter()
            try:
                photo = coming.result()
            except UserError as error:
                say(str(error))
                complete = False
                del keys[name]
                continue
            steps = []
            for step in _steps(detector, photo, settings, watched=bool(to.figures)):
                steps.append(step)
                report("Detecting", done + step.questions / max(step.budget, 1), len(photos))
            entry = found_entry(name, photo.frame, steps, perf_counter() - started)
            if paths := to.figures_of(name):
                complete &= _draw(
                    paths, guards.figures, name, photo, steps, detector, settings, info
                )
            journal.add(keys[name], entry)
            if entry["note"]:
                say(f"{photo.path}: {entry['note']}")

    if keys:  # a run that did nothing leaves an earlier result alone
        with guards.detections.writing(to.out) as draft:
            write_found(draft, detector.names, (journal[key] for key in keys.values()), info)
        drawn = f", and the figures to {to.figures.folder}" if to.figures else ""
        say(f"wrote {len(keys)} of {len(photos)} photos to {to.out}{drawn}")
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


def _journal_key(name: str, path: Path) -> str:
    """A photo that changed since the interruption is done again."""
    try:
        status = path.stat()
    except OSError:
        return name  # decoding it will say why
    return f"{name} {status.st_size} {status.st_mtime_ns}"


def _draw(
    paths: list[Path],
    guard: OutputGuard,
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

    title = Setup(detector.recipe, Device.AUTO, settings).title
    still = Still(picture_of(photo, name), steps, detector.names, settings)
    complete = True
    for path in paths:
        try:
            from epviewer.ui.figures import save_run

            save_run(path, guard, still, title, info)
        except ImportError as error:
            say(f"{path}: cannot draw without Qt's system libraries: {cause(error)}")
            complete = False
        except UserError as error:
            say(str(error))
            complete = False
    return complete
