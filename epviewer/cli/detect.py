"""`epviewer detect`: many photos in, one COCO file out."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

from epviewer.cli.console import print_message
from epviewer.cli.detect_files import DetectOutputGuards, DetectOutputs, collect_photos
from epviewer.formats.results.detections_json import build_image_entry, write_detections
from epviewer.formats.results.journal import DetectJournal
from epviewer.outputs.guard import OutputGuard
from epviewer.photos.decoder import Photo, read_photo
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.interactive import InteractivePursuit, PhotoContext
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import DeviceChoice, PursuitSettings, Recipe
from epviewer.records.steps import Step
from epviewer.util.errors import UserError, cause
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback


def run_detect(
    sources: Sequence[Path],
    to: DetectOutputs,
    settings: PursuitSettings,
    recipe: Recipe,
    model: Path | None,
    device: str,
    report: ProgressCallback,
) -> bool:
    """Returns whether every input could be used. One that cannot is named, and costs no other."""
    photos, complete = collect_photos(sources, to.figures)
    if not photos:
        return False
    model_files = resolve_model_folder(model, recipe).glob("*")
    guards = DetectOutputGuards(to, photos, inputs=[*photos.values(), *model_files])
    with gc_paused(for_good=True):
        detector = load_detector(model, recipe, device, report)
    try:
        return _detect(photos, to, guards, detector, settings, report) and complete
    finally:
        for note in guards.notes:
            print_message(note)


def _detect(
    photos: dict[str, Path],
    to: DetectOutputs,
    guards: DetectOutputGuards,
    detector: RecipeDetector,
    settings: PursuitSettings,
    report: ProgressCallback,
) -> bool:
    info = {
        "epviewer": version("epviewer"),
        "recipe": detector.recipe,
        "model": detector.model_hash,
    }
    info |= settings.to_resolved_dict(detector.recipe)
    journal = DetectJournal(to.out, info, guards.detections, to.resume)
    keys = {name: _journal_key(name, path) for name, path in photos.items()}

    def is_finished(name: str) -> bool:
        return keys[name] in journal and all(
            map(guards.figures.is_unchanged_output, to.figure_paths(name))
        )

    undone = {name: path for name, path in photos.items() if not is_finished(name)}
    first = len(photos) - len(undone)
    complete = True
    with closing(prefetch_photos(list(undone.values()))) as decoded:
        for done, (name, coming) in enumerate(zip(undone, decoded, strict=True), first):
            started = perf_counter()
            try:
                photo = coming.result()
            except UserError as error:
                print_message(str(error))
                complete = False
                del keys[name]
                continue
            steps = []
            for step in _steps(detector, photo, settings, watched=bool(to.figures)):
                steps.append(step)
                report("Detecting", done + step.question_count / max(step.budget, 1), len(photos))
            entry = build_image_entry(name, photo.frame, steps, perf_counter() - started)
            if paths := to.figure_paths(name):
                complete &= _draw(
                    paths, guards.figures, name, photo, steps, detector, settings, info
                )
            journal.add(keys[name], entry)
            if entry["note"]:
                print_message(f"{photo.path}: {entry['note']}")

    if keys:  # a run that did nothing leaves an earlier result alone
        with guards.detections.writing(to.out) as draft:
            write_detections(
                draft, detector.category_names, (journal[key] for key in keys.values()), info
            )
        drawn = f", and the figures to {to.figures.folder}" if to.figures else ""
        print_message(f"wrote {len(keys)} of {len(photos)} photos to {to.out}{drawn}")
        journal.discard()
    return complete


def prefetch_photos(paths: Sequence[Path]) -> Generator[Future[Photo], None, None]:
    """Each photo is decoded while the one before it is worked on."""
    with ThreadPoolExecutor(1, "job") as pool:
        coming = deque(pool.submit(read_photo, path) for path in paths[:1])
        for path in paths[1:]:
            coming.append(pool.submit(read_photo, path))
            yield coming.popleft()
        yield from coming


def _steps(
    detector: RecipeDetector, photo: Photo, settings: PursuitSettings, watched: bool
) -> Iterator[Step]:
    if watched:
        return InteractivePursuit(PhotoContext(detector, photo), settings, None).steps()
    return detector.pursue(photo, settings)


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
    detector: RecipeDetector,
    settings: PursuitSettings,
    info: dict[str, Any],
) -> bool:
    """Its modules take a while to load, and most runs need none of them."""
    from epviewer.workspace.background.photo_loader import as_loaded_photo
    from epviewer.workspace.pursue.runs import RunSetup
    from epviewer.workspace.pursue.snapshot import StepSnapshot

    title = RunSetup(detector.recipe, DeviceChoice.AUTO, settings).title
    still = StepSnapshot(as_loaded_photo(photo, name), steps, detector.category_names, settings)
    complete = True
    for path in paths:
        try:
            from epviewer.ui.figures.offscreen import save_run_file

            save_run_file(path, guard, still, title, info)
        except ImportError as error:
            print_message(f"{path}: cannot draw without Qt's system libraries: {cause(error)}")
            complete = False
        except UserError as error:
            print_message(str(error))
            complete = False
    return complete
