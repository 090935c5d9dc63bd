"""`epviewer detect`: many photos in, one COCO file out."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from epviewer.cli.console import print_message
from epviewer.cli.detect_files import DetectOutputGuards, DetectOutputs, collect_photos
from epviewer.cli.result_info import describe_detector
from epviewer.formats.results.detections_json import build_image_entry, write_detections
from epviewer.formats.results.journal import DetectJournal
from epviewer.outputs.guard import OutputGuard
from epviewer.photos.decoder import Photo
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.interactive import InteractivePursuit, PhotoContext
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.model_networks import model_input_files
from epviewer.pursuit.photo_reader import PhotoReader
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import PursuitSettings, Recipe
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from epviewer.records.steps import Step
from epviewer.util.display import needing_qt
from epviewer.util.errors import UserError
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback

if TYPE_CHECKING:
    from epviewer.workspace.pursue.run_files import PhotoRun


def run_detect(
    sources: Sequence[Path],
    outputs: DetectOutputs,
    settings: PursuitSettings,
    recipe: Recipe,
    model: Path | None,
    device: str,
    on_progress: ProgressCallback,
    options: DetectorOptions = NO_OPTIONS,
) -> bool:
    """Detect objects in every photo, and write the results.

    Returns whether every input could be used. One that cannot is named, and costs no other.
    """
    photos, all_sources_had_photos = collect_photos(sources, outputs.figures)
    if not photos:
        return False
    model_files = model_input_files(resolve_model_folder(model, recipe), options.networks)
    guards = DetectOutputGuards(outputs, photos, inputs=[*photos.values(), *model_files])
    with gc_paused(for_good=True):
        with_segmenter = not settings.boxes_only
        detector = load_detector(model, recipe, device, on_progress, options, with_segmenter)
        detector.prepare(settings, on_progress)
    for note in detector.notes:
        print_message(note)
    try:
        succeeded = _detect_photos(
            photos, outputs, guards, detector, settings, options, on_progress
        )
    finally:
        for note in guards.notes:
            print_message(note)
    return succeeded and all_sources_had_photos


def _detect_photos(
    photos: dict[str, Path],
    outputs: DetectOutputs,
    guards: DetectOutputGuards,
    detector: RecipeDetector,
    settings: PursuitSettings,
    options: DetectorOptions,
    on_progress: ProgressCallback,
) -> bool:
    info = describe_detector(detector) | settings.to_resolved_dict(detector.recipe)
    journal = DetectJournal(outputs.out, info, guards.detections, outputs.resume)
    keys = {name: _journal_key(name, path) for name, path in photos.items()}

    def is_finished(name: str) -> bool:
        if keys[name] not in journal:
            return False
        return all(guards.figures.is_unchanged_output(path) for path in outputs.figure_paths(name))

    unfinished = {name: path for name, path in photos.items() if not is_finished(name)}
    finished_count = len(photos) - len(unfinished)
    succeeded = True
    with closing(PhotoReader(detector, settings, list(unfinished.values()))) as reader:
        for done, (name, path) in enumerate(unfinished.items(), finished_count):
            started = perf_counter()
            try:
                photo = reader.read(path)
            except UserError as error:
                print_message(str(error))
                succeeded = False
                del keys[name]
                continue
            steps = []
            try:
                for step in _pursue(detector, photo, settings, for_figures=bool(outputs.figures)):
                    steps.append(step)
                    fraction = step.question_count / max(step.budget, 1)
                    on_progress("Detecting", done + fraction, len(photos))
            except UserError as error:  # a network has failed, as it would on the next photo too
                advice = "; --resume goes on from this photo" if journal.has_file else ""
                raise UserError(f"{photo.path}: {error}{advice}") from error
            entry = build_image_entry(name, photo.frame, steps, perf_counter() - started)
            if paths := outputs.figure_paths(name):
                # It takes a while to load, and most runs need none of it.
                from epviewer.workspace.pursue.run_files import PhotoRun, new_run

                run = replace(new_run(detector, settings, options), steps=steps)
                succeeded &= _draw_figures(paths, guards.figures, PhotoRun(run, photo, name), info)
            journal.add(keys[name], entry)
            if note := steps[-1].note:
                print_message(f"{photo.path}: {note}")

    if keys:  # a run that did nothing leaves an earlier result alone
        entries = (journal[key] for key in keys.values())
        with guards.detections.writing(outputs.out) as temporary:
            write_detections(temporary, detector.category_names, entries, info)
        figures_note = f", and the figures to {outputs.figures.folder}" if outputs.figures else ""
        print_message(f"wrote {len(keys)} of {len(photos)} photos to {outputs.out}{figures_note}")
        journal.discard()
    return succeeded


def _pursue(
    detector: RecipeDetector, photo: Photo, settings: PursuitSettings, for_figures: bool
) -> Iterator[Step]:
    """A pursuit's steps. For figures, they carry the diagnostics that the window draws."""
    if for_figures:
        return InteractivePursuit(PhotoContext(detector, photo), settings, None).steps()
    return detector.pursue(photo, settings)


def _journal_key(name: str, path: Path) -> str:
    """A photo's name, size and date: one that changed since an interruption is done again."""
    try:
        status = path.stat()
    except OSError:
        return name  # decoding it will say why
    return f"{name} {status.st_size} {status.st_mtime_ns}"


def _draw_figures(
    paths: list[Path], guard: OutputGuard, photo_run: "PhotoRun", info: dict[str, Any]
) -> bool:
    """Write one photo's figures. Returns whether all could be written; the others are named."""
    from epviewer.workspace.project.opening import is_run_file
    from epviewer.workspace.pursue.run_files import save_run

    snapshot = photo_run.snapshot()
    succeeded = True
    for path in paths:
        try:
            if is_run_file(path):  # which needs no Qt
                with guard.writing(path) as temporary:
                    save_run(temporary, photo_run)
                continue
            with needing_qt(path):
                from epviewer.ui.offscreen import save_run_file
            save_run_file(path, guard, photo_run, snapshot, info)
        except UserError as error:
            print_message(str(error))
            succeeded = False
    return succeeded
