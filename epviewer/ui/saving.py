"""Asking where a picture or a run should go, and putting it there."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QFileDialog, QWidget

from epviewer.scene.errors import UserError
from epviewer.scene.overwriting import NeedsForce, OutputGuard
from epviewer.scene.progress import Report
from epviewer.ui import ink, pages, style

if TYPE_CHECKING:
    from epviewer.ui.window import Window


class Painted(QWidget):
    """A widget that can paint itself on any page."""

    def paint_on(self, painter: QPainter) -> None:
        raise NotImplementedError


def save_widget(path: Path, widget: QWidget) -> None:
    """Qt's own widgets do not survive SVG's clipping, so they go in as a sharp picture."""
    kind, size = pages.PICTURES[path.suffix.lower()], widget.size()

    def as_it_is(painter: QPainter) -> None:
        QWidget.render(widget, painter, QPoint())  # a graphics view has another of that name

    def in_parts(painter: QPainter) -> None:
        parts = [w for w in (widget, *widget.findChildren(Painted)) if isinstance(w, Painted)]
        places = {
            p: QRect(p.mapTo(widget, QPoint()), p.size())
            for p in parts
            if p.isVisibleTo(widget) or p is widget
        }
        rest = pages.painted(size, as_it_is, ink.VECTOR_DENSITY)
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

    pages.save_page(path, size, in_parts if kind == "SVG" else as_it_is, widget.devicePixelRatioF())


def export_widget(widget: QWidget) -> None:
    w = cast("Window", widget.window())
    with w.bench.guarded():
        if destination := _ask_destination(w, widget.accessibleName(), pages.PICTURES):
            path, guard = destination
            with guard.writing(path) as draft:
                save_widget(draft, widget)
            w.bench.say(_wrote(path, guard))


def export_run(w: "Window", kinds: Mapping[str, str]) -> None:
    """All the steps that have been worked out, with the layers that are on show."""
    from epviewer.ui.figures import save_run

    run = w.playback.current
    still = w.desk.inspection.still
    if not (run and run.model and still):
        return
    whole = still.at(run.steps)
    title = run.title
    info = {"recipe": run.setup.recipe, "model": run.model.identity, "branch": run.branch}
    info |= run.setup.settings.spelt_out(run.setup.recipe)
    with w.bench.guarded():
        if destination := _ask_destination(w, "run", kinds):
            path, guard = destination

            def write(report: Report) -> str:
                save_run(path, guard, whole, title, info, report)
                return _wrote(path, guard)

            w.desk.exports.submit(write, w.bench.say)


def _wrote(path: Path, guard: OutputGuard) -> str:
    return "; ".join([f"Wrote {path}", *guard.notes])


def _ask_destination(
    w: "Window", what: str, kinds: Mapping[str, str]
) -> tuple[Path, OutputGuard] | None:
    """It starts outside the project's folder, where a picture would count as a photo."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    start = w.export_folder / f"{Path(w.bench.name or 'epviewer').stem}-{what}"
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


def _checked_guard(w: "Window", path: Path, kind: str, force: bool) -> OutputGuard:
    """The open project's photos are given to it, since that project may have no file yet."""
    photos = []
    is_listed = False  # even if its file is missing just now
    if w.bench.ledger:
        is_listed = w.bench.project.name_of(path) in w.bench.library.names
        if os.path.exists(path):
            photos = [w.bench.project.file_of(name) for name in w.bench.library.names]
    guard = OutputGuard(kind, force, photos)
    if is_listed or guard.is_input(path):
        raise UserError(f"{path}: that is one of the project's photos; choose another name")
    try:
        guard.check(path)
    except NeedsForce as refusal:
        raise UserError(f"{refusal.reason}; to replace it, choose it by name") from refusal
    return guard
