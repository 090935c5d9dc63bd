"""Drafting photos in the background: those that the user asks for, and those just ahead."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from epviewer.services.suggesting.finding import (
    DRAFTING_SETTINGS,
    DRAFTING_TASK,
    DraftRequest,
    PhotoSuggestions,
    UndraftablePhotoError,
    find_suggestions,
    make_request,
)
from epviewer.services.suggesting.merging import added_drafts, drafting_edit
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count, summarise_lines
from epviewer.workspace.background.jobs import JobProgress, JobQueue
from epviewer.workspace.background.model_loader import (
    KEPT_EMBEDDINGS,
    ModelLoader,
    prepare_detector,
)
from epviewer.workspace.background.network_selection import blaming_crash_on
from epviewer.workspace.label.draft_batch import DraftBatch
from epviewer.workspace.project.editor import ProjectEditor

PHOTOS_AHEAD = 4  # of the current one, that are made ready


class _Reason(Enum):
    """Why a photo is worked on. The earlier goes first."""

    SUGGEST = auto()  # the user is waiting for it
    AHEAD = auto()
    SELECTION = auto()


@dataclass
class _Task:
    """The work on one photo."""

    request: DraftRequest
    reason: _Reason
    needs_drafts: bool  # or only its embedding
    is_abandoned: bool = False  # set on the window's thread, and read on the job's


class _Abandoned(Exception):
    """Stops the pursuit of a photo that something more urgent has displaced."""


class Drafter:
    """Has the worker draft one photo at a time, the most urgent first, and stores the drafts.

    Storing them is no step of the history, and changes neither the selection, the tool nor the
    photo. It waits while `is_dragging`. Photos ahead are drafted only while `is_labelling`.
    """

    def __init__(
        self,
        editor: ProjectEditor,
        model_loader: ModelLoader,
        is_dragging: Callable[[], bool],
        is_labelling: Callable[[], bool],
    ) -> None:
        self.jobs = JobQueue(editor.post, self._on_progress, self._stop_with_error)
        self.is_drafting_ahead = False
        self._editor = editor
        self._model_loader = model_loader
        self._is_dragging = is_dragging
        self._is_labelling = is_labelling
        self._is_syncing = False
        self._has_drafted = False  # any photo, so that the networks are known to be ready
        self._reset()

    def _reset(self) -> None:
        """Drop all work, and forget what is known of the photos of the project before."""
        self.jobs.cancel()
        self._edit_history = self._editor.edit_history
        self._task: _Task | None = None
        self._arrived: tuple[_Task, PhotoSuggestions] | None = None
        self._suggested: deque[str] = deque()
        self._selection = DraftBatch()
        self._failed: set[str] = set()
        self._embedded: deque[str] = deque(maxlen=KEPT_EMBEDDINGS)
        self._is_halted = False  # after an error that the next photo would meet too

    @property
    def is_asked(self) -> bool:
        """Whether there is work that the user has asked for."""
        return bool(self._suggested or self._selection.waiting)

    @property
    def current_photo(self) -> str | None:
        """The photo that is being drafted now."""
        task = self._task
        return task.request.name if task and task.needs_drafts else None

    @property
    def is_preparing(self) -> bool:
        """Whether the networks are being downloaded, prepared or loaded, for the first photo."""
        running = self.jobs.progress
        return not self._has_drafted and running is not None and running.task != DRAFTING_TASK

    @property
    def progress(self) -> JobProgress | None:
        """How far the asked-for work has got. Drafting ahead has a bar only while it prepares."""
        running = self.jobs.progress
        if not self.is_asked:
            return running if self.is_preparing else None
        if self._suggested or (running and running.task != DRAFTING_TASK):
            return running or JobProgress(DRAFTING_TASK)
        return self._selection.progress

    def set_drafting_ahead(self, is_on: bool) -> None:
        self.is_drafting_ahead = is_on
        if is_on:
            self._editor.status_message = None  # which may say that it was cancelled
        elif not self.is_asked:
            self.cancel()  # which stops a download too
        self._is_halted = False
        self._failed.clear()
        self._editor.notify_changed()

    def suggest(self) -> None:
        """Draft the current photo before any other, even if it was drafted before."""
        editor = self._editor
        name = editor.photo_name
        if name is None or name in self._suggested:
            return
        if editor.photo_index.summary(name).done:
            editor.show_status("This photo is done; untick Done to have it drafted")
            return
        self._suggested.append(name)
        self._is_halted = False
        editor.show_error(None)  # that of an earlier try is out of date

    def draft_photos(self, names: Iterable[str]) -> None:
        """Draft these photos in the background, but for those that are done or drafted."""
        self._selection.add(filter(self._needs_drafts, names))
        self._is_halted = False
        self._editor.show_status(None if self.is_asked else "They are all drafted or done")

    def cancel(self) -> None:
        """Give up what the user has asked for. The photos that are drafted stay so."""
        if self.is_preparing:
            self.is_drafting_ahead = False  # or it would begin again at once
        self.jobs.cancel()
        self._task = None
        self._suggested.clear()
        self._selection = DraftBatch()

    def sync(self) -> None:
        """Store what has arrived, and see that the most urgent photo is being worked on."""
        if self._editor.edit_history is not self._edit_history:
            self._reset()
        if self._is_syncing or self._is_dragging() or not self._is_project_ready():
            return
        self._is_syncing = True  # storing drafts, or saying anything, leads back here
        try:
            if self._arrived:
                self._store(*self._arrived)
            if self._task:
                self._abandon_if_displaced(self._task)
            elif not self._is_halted:
                self._start_next()
        except UserError as error:
            self._stop_with_error(error)
        finally:
            self._is_syncing = False

    def _is_project_ready(self) -> bool:
        """Not while its photos are being looked for, nor while an import has its file."""
        history = self._editor.edit_history
        return not (history is None or history.is_paused or self._editor.jobs.pending)

    def _needs_drafts(self, name: str) -> bool:
        summary = self._editor.photo_index.summary(name)
        return not (summary.done or summary.is_drafted)

    def _photos_ahead(self) -> list[str]:
        """The current photo and the next ones, if they are to be made ready."""
        editor = self._editor
        history = editor.edit_history
        if not (self.is_drafting_ahead and self._is_labelling() and history and editor.photo_name):
            return []
        # The error may be the warning that this folder's labels are in another project.
        if history.unsaved_count or (editor.error and not history.has_file):
            return []
        index = editor.photo_index
        row = index.row_of(editor.photo_name)
        names = [editor.photo_name]
        if row is not None:
            names += index.filtered_names[row + 1 : row + 1 + PHOTOS_AHEAD]
        return [name for name in names if not index.summary(name).done and name not in self._failed]

    def _abandon_if_displaced(self, task: _Task) -> None:
        name = task.request.name
        if self._suggested:
            task.is_abandoned = name not in self._suggested
        elif task.reason is _Reason.AHEAD:
            task.is_abandoned = name not in self._photos_ahead()

    def _start_next(self) -> None:
        if self._suggested:
            self._start(self._suggested[0], _Reason.SUGGEST, needs_drafts=True)
            return
        for name in self._photos_ahead():
            if self._needs_drafts(name) or name not in self._embedded:
                self._start(name, _Reason.AHEAD, self._needs_drafts(name))
                return
        while name_in_selection := next(iter(self._selection.waiting), None):
            if self._needs_drafts(name_in_selection):
                self._start(name_in_selection, _Reason.SELECTION, needs_drafts=True)
                return
            self._tick_off(name_in_selection)

    def _start(self, name: str, reason: _Reason, needs_drafts: bool) -> None:
        task = _Task(make_request(self._editor.project, name), reason, needs_drafts)
        self._task = task
        self.jobs.submit(partial(self._work_on, task), partial(self._on_task_done, task))

    def _work_on(
        self, task: _Task, on_progress: ProgressCallback
    ) -> PhotoSuggestions | UndraftablePhotoError | None:
        """Runs on the job's thread. None if no drafts were needed, or the task was abandoned."""
        loader = self._model_loader
        options = loader.networks.options_for(loader.recipe)

        # Only a pursuit is abandoned. A download would be needed again at once.
        def on_step(title: str, done: float, total: float) -> None:
            if task.is_abandoned:
                raise _Abandoned
            on_progress(title, done, total)

        if task.reason is _Reason.AHEAD:
            loader.keep_embedding(task.request.file, on_progress)
        if not task.needs_drafts:
            return None
        try:
            with blaming_crash_on(options):
                detector = loader.load_detector(on_progress, None, None, options)
                loader.worker.call(prepare_detector, detector, DRAFTING_SETTINGS, on_progress)
                on_step(DRAFTING_TASK, 0, 0)
                return loader.worker.call(find_suggestions, detector, task.request, on_step)
        except UndraftablePhotoError as error:
            return error
        except _Abandoned:
            return None

    def _on_progress(self) -> None:
        if not self._is_dragging():
            self._editor.notify_changed()

    def _on_task_done(
        self, task: _Task, result: PhotoSuggestions | UndraftablePhotoError | None
    ) -> None:
        name = task.request.name
        self._task = None
        if task.reason is _Reason.AHEAD and name not in self._embedded:
            self._embedded.append(name)
        if isinstance(result, PhotoSuggestions):
            self._has_drafted = True
            self._arrived = task, result
        elif result:
            self._failed.add(name)
            if name in self._suggested:
                self._editor.error = str(result)
            self._tick_off(name, failure=str(result))
        self._on_progress()

    def _store(self, task: _Task, found: PhotoSuggestions) -> None:
        self._arrived = None
        editor = self._editor
        name = found.entry.path
        edit = editor.commit_in_background(partial(drafting_edit, found=found), name)
        if self._needs_drafts(name):  # its file has changed meanwhile, and may do so again
            self._failed.add(name)
        drafts = added_drafts(edit) if edit else []
        shown_count = sum(not draft.is_faint(editor.draft_threshold) for draft in drafts)
        if name in self._suggested:
            parts = [f"{format_count(shown_count, 'new draft')} for {name}"]
            has_new_top = any(draft.score is None for draft in drafts)
            if found.table and found.table.warning and has_new_top:
                parts.append(found.table.warning)
            editor.show_status("; ".join(parts))
        self._tick_off(name, draft_count=shown_count)

    def _tick_off(self, name: str, draft_count: int = 0, failure: str | None = None) -> None:
        """Take a photo off the lists of those that were asked for, and report at their end."""
        if name in self._suggested:
            self._suggested.remove(name)
        selection = self._selection
        if name not in selection.waiting:
            return
        selection.tick_off(name, draft_count, failure)
        if selection.waiting:
            return
        self._selection = DraftBatch()
        self._editor.show_status(selection.summary)
        if selection.failures:
            self._editor.show_error(summarise_lines(selection.failures))

    def _stop_with_error(self, error: UserError | str) -> None:
        self._is_halted = True
        self._embedded.clear()  # the worker may have been lost
        self.cancel()
        self._editor.show_error(error)
