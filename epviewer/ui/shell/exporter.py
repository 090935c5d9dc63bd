"""Asking where a figure or a run should go, and writing it there."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from epviewer.outputs.guard import NeedsForceError, OutputGuard
from epviewer.records.paper import FIGURE_FORMATS, PageOptions
from epviewer.ui.figures import image_files
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.session import Session

if TYPE_CHECKING:
    from epviewer.ui.paper.sheet import Sheet
    from epviewer.ui.shell.page_dialog import PageDialog


class Exporter:
    """Writes widgets and runs to files that the user chooses, and remembers the last folder.

    Each method imports what it draws or writes with, so that a launch need not wait for that.
    """

    def __init__(self, parent: QWidget, session: Session) -> None:
        self._parent = parent
        self._session = session
        self._editor = session.editor
        # It starts outside the project's folder, where a figure would count as a photo.
        self._folder = Path.home()
        self._page = PageOptions()  # of the latest figure for a paper

    def export_widget(self, widget: QWidget) -> None:
        """Save an image of `widget`, named after its accessible name."""
        from epviewer.ui.figures.saving import save_widget

        with self._editor.catch_user_errors():
            destination = self._ask_destination(widget.accessibleName(), image_files.IMAGE_FORMATS)
            if destination is None:
                return
            path, guard = destination
            self._session.inspector.pointer = None  # or its card would be in the picture
            with guard.writing(path) as temporary:
                save_widget(temporary, widget)
            self._editor.show_status(_written_message(path, guard))

    def export_figure(self) -> None:
        """Let the user choose a figure of the current run for a paper, and write it."""
        from epviewer.ui.shell.figure_dialog import RunFigureDialog
        from epviewer.ui.widgets.photo_view import PhotoView

        shown = self._session.inspector.snapshot
        if shown:
            last = shown.with_steps(self._session.playback.steps)
            views = [view for view in self._parent.findChildren(PhotoView) if view.isVisible()]
            zoomed_box = views[0].shared_zoom.box if views else None
            dialog = RunFigureDialog(self._parent, self._page, last, shown.step.number, zoomed_box)
            self._open_figure_dialog(dialog)

    def export_evaluation_figure(self) -> None:
        """Let the user set up the evaluation's precision and recall for a paper, and write it."""
        from epviewer.ui.shell.figure_dialog import BudgetFigureDialog

        if tables := self._session.evaluation.tables:
            self._open_figure_dialog(
                BudgetFigureDialog(self._parent, self._page, tables["budgets"])
            )

    def export_table(self, subject: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Save rows with the same columns as a CSV file."""
        from epviewer.formats.results.tables import write_csv

        with self._editor.catch_user_errors():
            destination = self._ask_destination(subject, {".csv": "CSV"}, is_of_photo=False)
            if destination is None:
                return
            path, guard = destination
            with guard.writing(path) as temporary:
                write_csv(temporary, rows)
            self._editor.show_status(_written_message(path, guard))

    def export_run(self, formats: Mapping[str, str]) -> None:
        """Save all the computed steps of the current run, with the layers that are shown.

        `formats` has the names of the formats on offer, by suffix. The file is written in the
        background.
        """
        from epviewer.ui.offscreen import save_run_file
        from epviewer.workspace.pursue.run_files import PhotoRun

        run = self._session.playback.current_run
        shown_snapshot = self._session.inspector.snapshot
        if not (run and run.detector_info and shown_snapshot):
            return
        snapshot = shown_snapshot.with_steps(run.steps)
        photo = snapshot.loaded_photo
        photo_run = PhotoRun(replace(run, steps=list(run.steps)), photo.photo, photo.entry.path)
        info = {
            "recipe": run.setup.recipe,
            "model": run.detector_info.identity,
            "networks": run.detector_info.network_names,
            "branch": run.branch_title,
        }
        info |= run.setup.settings.to_resolved_dict(run.setup.recipe)
        with self._editor.catch_user_errors():
            destination = self._ask_destination("run", formats)
            if destination is None:
                return
            path, guard = destination

            def write(on_progress: ProgressCallback) -> str:
                save_run_file(path, guard, photo_run, snapshot, info, on_progress)
                return _written_message(path, guard)

            self._session.figure_jobs.submit(write, self._editor.show_status)

    def _open_figure_dialog(self, dialog: "PageDialog") -> None:
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.accepted.connect(lambda: self._write_figure(dialog.page, dialog.sheet_maker()))
        dialog.open()

    def _write_figure(self, page: PageOptions, make_sheet: Callable[[], "Sheet"]) -> None:
        """Ask where the figure goes, and write it in the background."""
        from epviewer.ui.paper.page_files import save_sheet

        self._page = page
        with self._editor.catch_user_errors():
            destination = self._ask_destination("figure", FIGURE_FORMATS)
            if destination is None:
                return
            path, guard = destination

            def write(on_progress: ProgressCallback) -> str:
                on_progress(f"Writing {path.name}", 0, 0)
                with guard.writing(path) as temporary:
                    save_sheet(temporary, make_sheet())
                return _written_message(path, guard)

            self._session.figure_jobs.submit(write, self._editor.show_status)

    def _ask_destination(
        self, subject: str, formats: Mapping[str, str], is_of_photo: bool = True
    ) -> tuple[Path, OutputGuard] | None:
        """The path that the user chooses, and a guard that allows it. None if they cancel."""
        suffix_by_filter = {f"{name} (*{suffix})": suffix for suffix, name in formats.items()}
        photo_stem = Path(self._editor.photo_name or "epviewer").stem
        suggested = self._folder / (f"{photo_stem}-{subject}" if is_of_photo else subject)
        name, chosen_filter = QFileDialog.getSaveFileName(
            self._parent, f"Export the {subject}", str(suggested), ";;".join(suffix_by_filter)
        )
        if not name:
            return None
        path = Path(name)
        # The dialog asks "replace?" only about an existing file of the very name that it returns.
        agreed_to_replace = os.path.lexists(path)
        if path.suffix.lower() not in formats:
            default_suffix = next(iter(formats))
            path = Path(name + suffix_by_filter.get(chosen_filter, default_suffix))
            agreed_to_replace = False
        guard = self._checked_guard(path, f"exported {subject}", force=agreed_to_replace)
        self._folder = path.parent
        return path, guard

    def _checked_guard(self, path: Path, output_kind: str, force: bool) -> OutputGuard:
        """A guard for writing `path`; raises UserError if that may not be written.

        The open project's photos are given to it, since that project may have no file yet.
        """
        editor = self._editor
        photo_paths = []
        is_listed_photo = False  # even if its file is missing just now
        if editor.edit_history:
            photo_names = editor.photo_index.names
            is_listed_photo = editor.project.relative_name(path) in photo_names
            if os.path.exists(path):
                photo_paths = [editor.project.absolute_path(name) for name in photo_names]
        guard = OutputGuard(output_kind, force, photo_paths)
        if is_listed_photo or guard.is_input(path):
            raise UserError(f"{path}: that is one of the project's photos; choose another name")
        try:
            guard.check(path)
        except NeedsForceError as refusal:
            raise UserError(f"{refusal.reason}; to replace it, choose it by name") from refusal
        return guard


def _written_message(path: Path, guard: OutputGuard) -> str:
    return "; ".join([f"Wrote {path}", *guard.notes])
