"""Runs that are kept in the project. Opening one needs no network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from uuid import uuid4

from epviewer.records.project import SavedRun
from epviewer.records.steps import Step
from epviewer.store.edits import additions_of, removals_of
from epviewer.store.run_encoding import encode_steps
from epviewer.util.errors import UserError
from epviewer.util.text import summarise_lines
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.pursue.runs import PursuitRun
from epviewer.workspace.pursue.stored_runs import encode_run_settings, restore_run


@dataclass(frozen=True, eq=False)
class _PendingSave:
    """A run as it was when the user saved it, while its steps are being encoded."""

    loaded_photo: LoadedPhoto
    record: SavedRun  # without the steps
    steps: list[Step]


class RunArchive:
    """Saves runs in the project and reads them back, encoding them in the background."""

    def __init__(self, editor: ProjectEditor) -> None:
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._pending_saves: dict[PursuitRun, _PendingSave] = {}

    def load_runs(
        self, loaded_photo: LoadedPhoto, on_loaded: Callable[[list[PursuitRun]], None]
    ) -> bool:
        """Start to read a photo's saved runs, and return whether it has any.

        They go to `on_loaded` with the oldest first, less the damaged ones.
        """

        def on_restore_done(result: tuple[list[PursuitRun], list[str]]) -> None:
            runs, problems = result
            if problems and loaded_photo is self._editor.loaded_photo:
                self._editor.show_error(summarise_lines(problems))
            on_loaded(runs)

        with self._editor.catch_user_errors():
            if records := self._editor.project.records(SavedRun, photo=loaded_photo.entry.path):
                self.jobs.submit(lambda _: _restore_runs(records), on_restore_done)
                return True
        return False

    def save(self, run: PursuitRun, loaded_photo: LoadedPhoto) -> None:
        """Save a run's steps so far, in place of what was saved of it before."""
        assert run.detector_info is not None
        record = SavedRun(
            id=uuid4().hex,
            photo=loaded_photo.entry.path,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            model=run.detector_info.identity,
            settings=encode_run_settings(run),
            categories=tuple(run.category_names),
            steps=b"",
        )
        pending = _PendingSave(loaded_photo, record, list(run.steps))
        self._pending_saves[run] = pending
        self.jobs.submit(lambda _: encode_steps(pending.steps), partial(self._write, run, pending))
        self._editor.show_status("Saving the run")

    def delete(self, run: PursuitRun) -> None:
        """Remove a run from the project, if it is saved there."""
        if run.saved_run:
            self._editor.commit("Delete the saved run", removals_of(self._stored_records(run)))
            run.saved_run = None
            self._editor.show_status("The run is no longer in the project")

    def flush(self) -> None:
        """Finish the pending saves now. Call this before the project is closed."""
        for run, pending in list(self._pending_saves.items()):
            self._write(run, pending, encode_steps(pending.steps))

    def _write(self, run: PursuitRun, pending: _PendingSave, encoded_steps: bytes) -> None:
        if self._pending_saves.get(run) is not pending:  # it was flushed, or saved again since
            return
        del self._pending_saves[run]
        older_records = self._stored_records(run)
        run.saved_run = replace(pending.record, steps=encoded_steps)
        run.saved_step_count = len(pending.steps)
        changes = [*removals_of(older_records), *additions_of([run.saved_run])]
        self._editor.commit("Save the run", changes, pending.loaded_photo, undoable=False)
        is_unsaved = self._editor.edit_history and self._editor.edit_history.unsaved_count
        self._editor.show_status(None if is_unsaved else "The run is saved in the project")

    def _stored_records(self, run: PursuitRun) -> list[SavedRun]:
        """A run's record, if the project has it: another window may have removed it."""
        if run.saved_run:
            with self._editor.catch_user_errors():
                return self._editor.project.records(SavedRun, id=run.saved_run.id)
        return []


def _restore_runs(records: list[SavedRun]) -> tuple[list[PursuitRun], list[str]]:
    """The runs that can be read, the oldest first, and a message for each of the others."""
    runs = []
    problems = []
    for record in sorted(records, key=lambda record: record.created):
        try:
            runs.append(restore_run(record))
        except UserError as error:
            problems.append(f"{record.photo}: {error}")
    return runs, problems
