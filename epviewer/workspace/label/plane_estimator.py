"""Keeping each photo's stored fit up to date, in the background, whenever its marks change."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from epviewer.priors.table_labels import table_label_names
from epviewer.records.labels import Points
from epviewer.records.photo_summary import PhotoSummary
from epviewer.records.plane_fit import PlacedPlane, PlaneFit, PlaneState
from epviewer.services.plane_marks import PlaneMarks, read_plane_marks, store_plane_fit
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.worker import WorkerProcess
from epviewer.workspace.label.table_plane import current_plane_marks
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.table_changes import photo_lines

if TYPE_CHECKING:
    from epviewer.priors.table_fit import TableFit

CHECKS_PER_JOB = 5  # photos whose fits are written together


@dataclass(frozen=True)
class _Solution:
    fit: PlaneFit
    table_fit: TableFit | None  # with its posterior, unless the stored fit was enough


class PlaneEstimator:
    """Fits the current photo's plane, and then any other photo's that is unchecked.

    The fits run in the worker, since here they would hold Python's lock while the user drags.
    Turning to a photo fits nothing, unless its ranges are on show.
    """

    def __init__(self, editor: ProjectEditor, worker: WorkerProcess) -> None:
        # Of the current photo. While a new fit is worked out, each is the one before.
        self.fit: PlaneFit | None = None
        self.tabletop: TableFit | None = None  # only while a tool for the plane is in use
        self.always_shows_grid = False
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self.check_jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._worker = worker
        self._photo_key: object = None
        self._labels_key: object = None  # what the current photo was last looked at with
        self._requested: tuple[PlaneMarks, bool] | None = None  # the marks, and whether in full
        self._scanned_labels: object = None  # `editor.labels`, which is new after each reload
        self._unchecked: list[str] = []  # the other photos that wait, the next one last
        self._lines_key: object = None

    @property
    def grid_plane(self) -> PlacedPlane | None:
        """The plane whose grid shows under any tool: while the table is a draft, or selected."""
        editor = self._editor
        plane = editor.photo_labels.plane
        if not (plane and self.fit):
            return None
        if self.always_shows_grid or plane.draft:
            return self.fit.plane
        selected_labels = {shape.label for shape in editor.selected_shapes}
        is_selected = selected_labels and selected_labels & table_label_names(editor.labels)
        return self.fit.plane if is_selected else None

    def toggle_grid(self) -> None:
        self.always_shows_grid = not self.always_shows_grid
        self._editor.notify_changed()

    def sync(self, is_on_plane: bool) -> None:
        """Start the fits that are due. `is_on_plane` says that a tool for the plane is in use."""
        editor = self._editor
        photo_key = editor.edit_history, editor.photo_name
        if photo_key != self._photo_key:
            self._photo_key = photo_key
            self._forget_fit()
        labels_key = photo_key, editor.photo_labels, editor.labels, self._summary(), is_on_plane
        if labels_key != self._labels_key:
            self._labels_key = labels_key
            self._fit_current_photo(is_on_plane)
        self._find_lines_ahead(is_on_plane)
        self._check_other_photos()

    def _summary(self) -> PhotoSummary:
        return self._editor.photo_index.summary(self._editor.photo_name or "")

    def _forget_fit(self) -> None:
        self.jobs.discard_pending()
        self.fit = None
        self.tabletop = None
        self._requested = None

    def _fit_current_photo(self, in_full: bool) -> None:
        editor = self._editor
        stored = editor.photo_labels
        if not (stored.plane and stored.entry):
            if self.fit or self._requested:
                self._forget_fit()
            return
        self.fit = self.fit or stored.plane_fit
        summary = self._summary()
        is_checked = summary.plane_state is not PlaneState.UNCHECKED
        if is_checked and not in_full and not self._requested and stored.plane_fit:
            self.fit = stored.plane_fit
            return
        marks = current_plane_marks(editor)
        assert marks is not None
        if is_checked and self._requested in ((marks, True), (marks, in_full)):
            return
        self._requested = marks, in_full
        self.jobs.discard_pending()
        known_fit = None if in_full else self.fit
        stored_fit = stored.plane_fit if is_checked else None
        work = partial(self._solve, editor.project, stored.entry.path, marks, known_fit, stored_fit)
        self.jobs.submit(lambda _: work(), partial(self._on_solved, summary))

    def _solve(
        self,
        project: Project,
        photo: str,
        marks: PlaneMarks,
        known_fit: PlaneFit | None,
        stored_fit: PlaneFit | None,
    ) -> _Solution:
        """Runs in the background. `known_fit` will do, if it is of these marks."""
        solution = self._solution(marks, known_fit)
        if solution.fit != stored_fit:
            _store_if_possible(project, {photo: solution.fit})
        return solution

    def _solution(self, marks: PlaneMarks, known_fit: PlaneFit | None) -> _Solution:
        if known_fit and known_fit.digest == marks.digest:
            return _Solution(known_fit, table_fit=None)
        return self._worker.call(_solve_in_worker, marks)

    def _on_solved(self, summary: PhotoSummary, solution: _Solution) -> None:
        if solution.table_fit or solution.fit != self.fit:
            self.tabletop = solution.table_fit
        self.fit = solution.fit
        summary.plane_state = solution.fit.state
        self._editor.notify_changed()

    def _find_lines_ahead(self, is_on_plane: bool) -> None:
        """Find the photo's lines while its table is being marked, so that saving does not wait."""
        editor = self._editor
        loaded_photo = editor.loaded_photo
        key = self._photo_key, editor.current_label, is_on_plane
        if not loaded_photo or key == self._lines_key:
            return
        self._lines_key = key
        plane = editor.photo_labels.plane
        is_marking = is_on_plane or editor.current_label in table_label_names(editor.labels)
        if is_marking and not (plane and (plane.lines or plane.copied)):
            self.check_jobs.submit(lambda _: photo_lines(loaded_photo), self._on_lines_found)

    def _check_other_photos(self) -> None:
        editor = self._editor
        if self.check_jobs.pending or not editor.edit_history or editor.edit_history.is_paused:
            return
        index = editor.photo_index
        if editor.labels is not self._scanned_labels:
            self._scanned_labels = editor.labels
            self._unchecked = [
                name
                for name, summary in reversed(index.summaries.items())
                if summary.plane_state is PlaneState.UNCHECKED
            ]
        due: dict[str, PhotoSummary] = {}
        while self._unchecked and len(due) < CHECKS_PER_JOB:
            if self._unchecked[-1] == editor.photo_name and self.jobs.pending:
                break  # its own job is dropped if the user turns to another photo
            name = self._unchecked.pop()
            if index.summary(name).plane_state is PlaneState.UNCHECKED:
                due[name] = index.summary(name)
        if due:
            work = partial(self._check, editor.project, list(due))
            self.check_jobs.submit(lambda _: work(), partial(self._on_checked, due))

    def _check(self, project: Project, photos: Sequence[str]) -> dict[str, PlaneFit]:
        """Runs in the background. A failure costs nothing: the photos stay unchecked."""
        fits = {}
        with suppress(UserError):
            for photo in photos:
                marks, stored_fit = read_plane_marks(project, photo)
                if marks:
                    fits[photo] = self._solution(marks, stored_fit).fit
        _store_if_possible(project, fits)
        return fits

    def _on_checked(self, summaries: dict[str, PhotoSummary], fits: dict[str, PlaneFit]) -> None:
        """A photo that was edited meanwhile has a new summary, which this leaves alone."""
        for name, fit in fits.items():
            summaries[name].plane_state = fit.state
        self._editor.notify_changed()

    def _on_lines_found(self, _lines: Points) -> None:
        self._check_other_photos()


def _solve_in_worker(marks: PlaneMarks) -> _Solution:
    result = marks.solve()
    return _Solution(marks.summarise(result), None if isinstance(result, str) else result)


def _store_if_possible(project: Project, fits: dict[str, PlaneFit]) -> None:
    """A project that is locked or cannot be written is fitted again next time."""
    if not fits:
        return
    with suppress(UserError), project.database.transaction(writing=True):
        for photo, fit in fits.items():
            store_plane_fit(project, photo, fit)
