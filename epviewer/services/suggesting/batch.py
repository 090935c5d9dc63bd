"""Drafting all the photos of a project, each in a transaction of its own."""

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from epviewer.photos.decoder import PHOTO_SUFFIXES
from epviewer.photos.listing import list_file_names, sort_naturally
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.photo_reader import PhotoReader
from epviewer.records.detections import MIN_DRAFT_SCORE
from epviewer.records.labels import Shape
from epviewer.records.project import Drafting, PhotoEntry, PhotoSource
from epviewer.services.plane_marks import refresh_plane_fit
from epviewer.services.suggesting.finding import (
    DRAFTING_SETTINGS,
    PhotoSuggestions,
    UndraftablePhotoError,
    find_suggestions,
    make_request,
)
from epviewer.services.suggesting.merging import added_drafts, drafting_edit
from epviewer.store.backups import list_backups
from epviewer.store.edits import Edit
from epviewer.store.photo_files import list_source_photos, scan_photos
from epviewer.store.project import DEFAULT_PROJECT_NAME, PROJECT_SUFFIX, Project, project_file
from epviewer.store.starting import default_labels, project_above
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count, format_list

LOCK_TIMEOUT_SECONDS = 120.0  # for which a long import in the window is waited for


@dataclass(frozen=True)
class SuggestRequest:
    """Which photos to draft, and from which score."""

    threshold: float = MIN_DRAFT_SCORE
    split: str | None = None  # only the photos of this split
    limit: int | None = None  # at most this many photos

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise UserError(f"the threshold must be from 0 to 1, not {self.threshold}")
        if self.limit is not None and self.limit < 0:
            raise UserError(f"the limit must be 0 or more, not {self.limit}")


@dataclass
class SuggestOutcome:
    """What drafting a project has done."""

    photo_count: int = 0
    draft_count: int = 0
    done_count: int = 0  # photos that were passed over, since they are done
    already_drafted_count: int = 0
    remaining_count: int = 0  # photos beyond the limit
    failures: list[str] = field(default_factory=list)  # a line for each photo

    @property
    def summary(self) -> str:
        drafts = format_count(self.draft_count, "draft")
        clauses = [f"added {drafts} to {format_count(self.photo_count, 'photo')}"]
        counts = {
            "drafted before": self.already_drafted_count,
            "done": self.done_count,
            "still to draft": self.remaining_count,
            "failed": len(self.failures),
        }
        clauses += [f"{count:,} {state}" for state, count in counts.items() if count]
        return "; ".join(clauses)


class ProjectDrafter:
    """Finds a project's photos that are not done, and then drafts those that need it."""

    def __init__(
        self, project: Project, request: SuggestRequest, on_progress: ProgressCallback
    ) -> None:
        """Raises a UserError for what is wrong with the request, before any model is needed."""
        self._project = project
        self._request = request
        self._on_progress = on_progress
        self.outcome = SuggestOutcome()
        scan = scan_photos(project, on_progress)
        scan.write_to(project)  # or a photo that has moved would be taken for a new one
        self.open_photos = self._list_open_photos()

    def skip_if_all_drafted(self, model_hash: str) -> bool:
        """If this model has left nothing to draft, count that in the outcome and return True."""
        if self._undrafted_photos(model_hash):
            return False
        self.outcome.already_drafted_count = len(self.open_photos)
        return True

    def run(
        self, detector: RecipeDetector, on_failure: Callable[[str], None] | None = None
    ) -> SuggestOutcome:
        """Draft the photos in their order. One that fails does not count towards the limit."""
        outcome = self.outcome
        names = self._undrafted_photos(detector.model_hash)
        outcome.already_drafted_count = len(self.open_photos) - len(names)
        limit = len(names) if self._request.limit is None else min(self._request.limit, len(names))
        if limit:
            detector.prepare(DRAFTING_SETTINGS, self._on_progress)
        paths = [self._project.absolute_path(name) for name in names[:limit]]
        with closing(PhotoReader(detector, DRAFTING_SETTINGS, paths)) as reader:
            for name in names:
                if outcome.photo_count >= limit:
                    outcome.remaining_count += 1
                    continue
                try:
                    self._draft(name, detector, reader, limit)
                except UndraftablePhotoError as error:
                    outcome.failures.append(str(error))
                    if on_failure:
                        on_failure(str(error))
        return outcome

    def _list_open_photos(self) -> list[str]:
        project = self._project
        entries = {entry.path: entry for entry in project.records(PhotoEntry)}
        sources = [source.path for source in project.records(PhotoSource)]
        names = list_source_photos(project, sources) | entries.keys()
        if not names:
            raise UserError(f"{project.path}: it has no photos")
        split = self._request.split
        if split is not None:
            splits = {name: entry.split for name, entry in entries.items()}
            names = {name for name in names if splits.get(name, "") == split}
            if not names:
                known = sorted(set(splits.values()) - {""})
                hint = f"it has {format_list(known)}" if known else "it has no splits"
                raise UserError(f"{project.path}: no photo is in the split {split!r}; {hint}")
        done = {name for name in names if name in entries and entries[name].done}
        self.outcome.done_count = len(done)
        return sort_naturally(names - done)

    def _undrafted_photos(self, model_hash: str) -> list[str]:
        draftings = self._project.records(Drafting)
        drafted = {one.photo for one in draftings if self._is_enough(one, model_hash)}
        return [name for name in self.open_photos if name not in drafted]

    def _needs_drafts(self, name: str, detector: RecipeDetector) -> bool:
        draftings = self._project.records(Drafting, photo=name)
        return not any(self._is_enough(one, detector.model_hash) for one in draftings)

    def _is_enough(self, drafting: Drafting, model_hash: str) -> bool:
        return drafting.model == model_hash and drafting.min_score <= self._request.threshold

    def _draft(self, name: str, detector: RecipeDetector, reader: PhotoReader, total: int) -> None:
        outcome = self.outcome
        request = make_request(self._project, name, self._request.threshold)
        # A window, or another run, may have got to the photo since it was listed.
        if request.stored_entry and request.stored_entry.done:
            outcome.done_count += 1
            return
        if not self._needs_drafts(name, detector):
            outcome.already_drafted_count += 1
            return

        def on_step(task: str, questions: float, budget: float) -> None:
            self._on_progress(task, outcome.photo_count + questions / max(budget, 1), total)

        found = find_suggestions(detector, request, on_step, reader)
        outcome.draft_count += len(self._store(found))
        outcome.photo_count += 1

    def _store(self, found: PhotoSuggestions) -> list[Shape]:
        project = self._project
        with project.database.transaction(writing=True):
            edit = drafting_edit(project, found)
            project.apply(edit)
        refresh_plane_fit(project, found.entry.path)
        return added_drafts(edit)


def open_for_drafting(path: Path) -> Project:
    """Open the project that a user's path means. A folder of photos that has none is given one."""
    file = project_file(path)
    is_folder = os.path.isdir(path)
    is_new = is_folder and not (os.path.lexists(file) or list_backups(file))
    if is_new:
        _refuse_unless_project_can_start(path)
    project = Project.open(file, create=is_new, busy_timeout=LOCK_TIMEOUT_SECONDS)
    try:
        # A run that was killed just after making the file has left it empty.
        sources = project.records(PhotoSource)
        entries = project.records(PhotoEntry)
        if is_folder and not sources and not entries:
            labels = [] if project.labels() else default_labels()
            project.apply(Edit("Begin", changes=(), prerequisites=(PhotoSource("."), *labels)))
    except BaseException:
        project.database.close()
        raise
    return project


def _refuse_unless_project_can_start(folder: Path) -> None:
    """The photos must be there, and have no project yet, which a new one would hide."""
    if above := project_above(folder):
        raise UserError(f"{folder}: it has no project of its own; did you mean {above}?")
    names = list_file_names(folder, (*PHOTO_SUFFIXES, PROJECT_SUFFIX))
    if inside := [name for name in names if name.lower().endswith(PROJECT_SUFFIX)]:
        raise UserError(
            f"{folder}: it has no {DEFAULT_PROJECT_NAME}; did you mean {folder / min(inside)}?"
        )
    if not names:
        raise UserError(f"{folder}: no photos in it")
