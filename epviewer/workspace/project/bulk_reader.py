"""Asking about all of a project's shapes, in a process of its own if they are many."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from epviewer.store.project import Project
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.worker import WorkerProcess
from epviewer.workspace.project.editor import ProjectEditor

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

MAX_SMALL_PROJECT = 10_000  # shapes, which a thread measures before a process could start


class ProjectQuery(Protocol[T_co]):
    """A question about all of a project's shapes. It and its answer must be picklable."""

    def read(self, project: Project, on_progress: ProgressCallback) -> T_co: ...


class BulkReader:
    """Answers the latest query that it was given."""

    def __init__(self, editor: ProjectEditor) -> None:
        self._editor = editor
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._worker = WorkerProcess()

    def read(self, query: ProjectQuery[T], on_done: Callable[[T], None]) -> None:
        editor = self._editor
        edit_history = editor.edit_history
        assert edit_history is not None
        photo_index = editor.photo_index
        shape_count = photo_index.totals.shape_counts.total()
        shape_count += sum(summary.draft_count for summary in photo_index.summaries.values())
        is_saved = os.path.lexists(edit_history.path) and not edit_history.unsaved_count
        worker = self._worker

        def read_in_worker(on_progress: ProgressCallback) -> Any:
            return worker.call(_query_in_worker, query, edit_history.path, on_progress)

        self.jobs.cancel()
        if is_saved and shape_count > MAX_SMALL_PROJECT:
            self.jobs.submit(read_in_worker, on_done)
        else:
            self.jobs.submit(partial(query.read, editor.project), on_done)

    def stop(self) -> None:
        """Give up the query, and free the memory of the process."""
        self.jobs.cancel()
        self._worker.close()
        self._worker = WorkerProcess()


def _query_in_worker(query: ProjectQuery[Any], path: Path, on_progress: ProgressCallback) -> Any:
    with gc_paused(), Project.open(path) as project:
        return query.read(project, on_progress)
