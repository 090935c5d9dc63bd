"""A run together with its photo: in a run file, out of a project, or on its way to the window."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import platformdirs

from epviewer.formats.results.run_file import damaged_run_file, read_run_file, write_run_file
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import Photo, read_photo, size_mismatch_message
from epviewer.photos.in_memory import encode_png
from epviewer.photos.listing import sort_naturally
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.settings import DeviceChoice, PursuitSettings
from epviewer.records.ground_truth import GroundTruth, to_ground_truth
from epviewer.records.network_choice import DetectorOptions
from epviewer.records.project import PhotoEntry, PhotoSource, SavedRun
from epviewer.records.steps import Step
from epviewer.store.edits import Edit
from epviewer.store.photo_files import read_photo_entry
from epviewer.store.project import DEFAULT_PROJECT_NAME, Project, project_file
from epviewer.store.run_encoding import encode_steps
from epviewer.store.starting import default_labels
from epviewer.util.errors import UserError
from epviewer.util.files import atomic_write, file_sha256
from epviewer.util.progress import ignore_progress
from epviewer.util.text import format_count, summarise_lines
from epviewer.workspace.background.model_loader import describe_detector
from epviewer.workspace.background.photo_loader import as_loaded_photo
from epviewer.workspace.pursue.runs import PursuitRun, RunSetup
from epviewer.workspace.pursue.snapshot import StepSnapshot
from epviewer.workspace.pursue.stored_runs import encode_run_settings, restore_run

FOLDER_HASH_DIGITS = 16
MAX_STEM_LETTERS = 60


@dataclass(frozen=True, eq=False)
class PhotoRun:
    """A run, and the photo that it is of."""

    run: PursuitRun
    photo: Photo
    photo_name: str
    ground_truth: GroundTruth | None = None  # the photo's labels, which a run file does not hold

    def snapshot(self) -> StepSnapshot:
        """The latest step, ready to be drawn."""
        return StepSnapshot(
            loaded_photo=as_loaded_photo(self.photo, self.photo_name),
            steps=list(self.run.steps),
            category_names=self.run.category_names,
            settings=self.run.setup.settings,
            ground_truth=self.ground_truth,
        )


def new_run(
    detector: RecipeDetector, settings: PursuitSettings, options: DetectorOptions
) -> PursuitRun:
    """A run with no steps yet, of a detector in this process that was loaded with `options`."""
    setup = RunSetup(detector.recipe, DeviceChoice.AUTO, settings, options)
    return PursuitRun(setup, detector_info=describe_detector(detector))


def save_run(path: Path, photo_run: PhotoRun) -> None:
    """Write the steps so far, and the photo, as a run file."""
    run = photo_run.run
    assert run.detector_info is not None
    record = SavedRun(
        id=uuid4().hex,
        photo=photo_run.photo_name,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        model=run.detector_info.identity,
        settings=encode_run_settings(run),
        categories=tuple(run.category_names),
        steps=encode_steps(run.steps),
    )
    write_run_file(path, record, photo_run.photo)


def load_run(path: Path) -> PhotoRun:
    """Read a run file. One that is damaged, or is none, is a UserError."""
    record, photo = read_run_file(path)
    try:
        run = restore_run(record)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    except AttributeError as error:
        raise damaged_run_file(path, "its steps are not a run's") from error
    for number, step in enumerate(run.steps):
        if not (isinstance(step, Step) and step.number == number):
            raise damaged_run_file(path, f"it has no step {number}")
        if step.answers.categories.shape[1] != 1 + len(run.categories):
            raise damaged_run_file(path, "its steps are not of its categories")
    return PhotoRun(run=run, photo=photo, photo_name=record.photo)


def load_project_run(
    path: Path, photo_name: str | None, number: int | None, with_labels: bool
) -> PhotoRun:
    """A run that a project has saved: by its `number` from 1, the oldest first, or the latest.

    The photo need not be named if no other has a run.
    """
    with Project.open(project_file(path)) as project:
        name = photo_name or _only_photo_with_runs(project)
        if not project.records(PhotoEntry, path=name) and Path(name).is_file():
            name = project.relative_name(Path(name))
        records = sorted(project.records(SavedRun, photo=name), key=lambda record: record.created)
        if not records:
            raise UserError(f"{project.path}: it has no saved run of {name}")
        if number is not None and number > len(records):
            count = format_count(len(records), "saved run")
            raise UserError(f"{project.path}: it has only {count} of {name}")
        run = restore_run(records[number - 1 if number else -1])
        photo = read_photo(project.absolute_path(name))
        (entry,) = project.records(PhotoEntry, path=name)
        pursued_frame = Frame(width=entry.width, height=entry.height)
        if photo.frame != pursued_frame:
            raise UserError(size_mismatch_message(photo.path, photo.frame, pursued_frame))
        ground_truth = None
        if with_labels:
            from epviewer.services.datasets import read_project_labels  # slow to import

            dataset = read_project_labels(project, ignore_progress)
            for labelled in dataset.photos:
                if labelled.path == photo.path and labelled.shapes:
                    ground_truth = to_ground_truth(labelled, run.categories, (), dataset.labels)
    return PhotoRun(run=run, photo=photo, photo_name=name, ground_truth=ground_truth)


def _only_photo_with_runs(project: Project) -> str:
    names = sort_naturally({record.photo for record in project.records(SavedRun)})
    if not names:
        raise UserError(f"{project.path}: it has no saved run; Ctrl+S saves one in the Pursue view")
    if len(names) > 1:
        raise UserError(
            f"{project.path}: choose a --photo that has a run: {summarise_lines(names)}"
        )
    return names[0]


def unpack_run_file(path: Path) -> Path:
    """Make a run file into a small project, for the window, and return the file of its photo.

    The project lies among the user's data, and is found again by the run file's content. So what
    they save in it is still there the next time.
    """
    photo_run = load_run(path)
    record = photo_run.run.saved_run
    assert record is not None
    stem = re.sub(r"[^\w-]+", "-", Path(photo_run.photo_name).stem)[:MAX_STEM_LETTERS]
    name = f"{stem or 'image'}.png"
    digest = file_sha256(path)[:FOLDER_HASH_DIGITS]
    folder = platformdirs.user_data_path("epviewer") / "runs" / digest
    if not (folder / name).is_file():
        with atomic_write(folder / name) as temporary:
            temporary.write_bytes(encode_png(photo_run.photo))
    with Project.open(folder / DEFAULT_PROJECT_NAME, create=True) as project:
        if not project.records(SavedRun):
            entry = read_photo_entry(folder / name, name)
            run = replace(record, photo=name)
            project.apply(
                Edit(
                    "Open the run",
                    (),
                    prerequisites=(PhotoSource(name), *default_labels(), entry, run),
                )
            )
    return folder / name
