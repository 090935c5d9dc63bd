"""Asking where a picture or a run should go, and putting it there."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QFileDialog, QWidget

from epviewer.outputs.guard import NeedsForceError, OutputGuard
from epviewer.ui import style
from epviewer.ui.figures import image_files
from epviewer.ui.painting import primitives
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback

if TYPE_CHECKING:
    from epviewer.ui.shell.window import MainWindow


class ExportableWidget(QWidget):
    """A widget that can paint itself on any page."""

    def paint_on(self, painter: QPainter) -> None:
        raise NotImplementedError


def save_widget(path: Path, widget: QWidget) -> None:
    """Qt's own widgets do not survive SVG's clipping, so they go in as a sharp picture."""
    kind = image_files.IMAGE_FORMATS[path.suffix.lower()]
    size = widget.size()

    def as_it_is(painter: QPainter) -> None:
        QWidget.render(widget, painter, QPoint())  # a graphics view has another of that name

    def in_parts(painter: QPainter) -> None:
        parts = [
            w
            for w in (widget, *widget.findChildren(ExportableWidget))
            if isinstance(w, ExportableWidget)
        ]
        places = {
            p: QRect(p.mapTo(widget, QPoint()), p.size())
            for p in parts
            if p.isVisibleTo(widget) or p is widget
        }
        rest = image_files.render_to_image(size, as_it_is, primitives.VECTOR_PIXEL_RATIO)
        with QPainter(rest) as onto:
            for place in places.values():
                onto.fillRect(place, QColor(style.BACKGROUND))
        painter.drawImage(QRect(QPoint(), size), rest)
        for part, place in places.items():
            painter.save()
            painter.translate(place.topLeft())
            painter.setClipRect(part.rect())
            painter.setFont(part.font())
            part.paint_on(painter)
            painter.restore()

    image_files.save_image(
        path, size, in_parts if kind == "SVG" else as_it_is, widget.devicePixelRatioF()
    )


def export_widget(widget: QWidget) -> None:
    w = cast("MainWindow", widget.window())
    with w.editor.catch_user_errors():
        if destination := _ask_destination(w, widget.accessibleName(), image_files.IMAGE_FORMATS):
            path, guard = destination
            with guard.writing(path) as draft:
                save_widget(draft, widget)
            w.editor.show_status(_wrote(path, guard))


def export_run(w: "MainWindow", kinds: Mapping[str, str]) -> None:
    """All the steps that have been worked out, with the layers that are on show."""
    from epviewer.ui.figures.offscreen import save_run_file

    run = w.playback.current_run
    still = w.session.inspector.snapshot
    if not (run and run.detector_info and still):
        return
    whole = still.with_steps(run.steps)
    title = run.title
    info = {
        "recipe": run.setup.recipe,
        "model": run.detector_info.identity,
        "branch": run.branch_title,
    }
    info |= run.setup.settings.to_resolved_dict(run.setup.recipe)
    with w.editor.catch_user_errors():
        if destination := _ask_destination(w, "run", kinds):
            path, guard = destination

            def write(report: ProgressCallback) -> str:
                save_run_file(path, guard, whole, title, info, report)
                return _wrote(path, guard)

            w.session.figure_jobs.submit(write, w.editor.show_status)


def _wrote(path: Path, guard: OutputGuard) -> str:
    return "; ".join([f"Wrote {path}", *guard.notes])


def _ask_destination(
    w: "MainWindow", what: str, kinds: Mapping[str, str]
) -> tuple[Path, OutputGuard] | None:
    """It starts outside the project's folder, where a picture would count as a photo."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    start = w.export_folder / f"{Path(w.editor.photo_name or 'epviewer').stem}-{what}"
    name, chosen = QFileDialog.getSaveFileName(
        w, f"Export the {what}", str(start), ";;".join(filters)
    )
    if not name:
        return None
    path = Path(name)
    # The dialog asks "replace?" only about an existing file of the very name that it returns.
    agreed = os.path.lexists(path)
    if path.suffix.lower() not in kinds:
        path = Path(name + filters.get(chosen, next(iter(kinds))))
        agreed = False
    guard = _checked_guard(w, path, f"exported {what}", force=agreed)
    w.export_folder = path.parent
    return path, guard


def _checked_guard(w: "MainWindow", path: Path, kind: str, force: bool) -> OutputGuard:
    """The open project's photos are given to it, since that project may have no file yet."""
    photos = []
    is_listed = False  # even if its file is missing just now
    if w.editor.edit_history:
        is_listed = w.editor.project.relative_name(path) in w.editor.photo_index.names
        if os.path.exists(path):
            photos = [w.editor.project.absolute_path(name) for name in w.editor.photo_index.names]
    guard = OutputGuard(kind, force, photos)
    if is_listed or guard.is_input(path):
        raise UserError(f"{path}: that is one of the project's photos; choose another name")
    try:
        guard.check(path)
    except NeedsForceError as refusal:
        raise UserError(f"{refusal.reason}; to replace it, choose it by name") from refusal
    return guard
