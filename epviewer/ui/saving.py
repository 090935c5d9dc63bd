"""Asking where a picture or a run should go, and putting it there."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QFileDialog, QWidget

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
    if path := _destination(w, widget.accessibleName(), pages.PICTURES):
        with w.bench.guarded():
            save_widget(path, widget)
            w.bench.say(f"Wrote {path}")


def export_run(w: "Window", kinds: Mapping[str, str]) -> None:
    """All the steps that have been worked out, with the layers that are on show."""
    from epviewer.ui.figures import save_run

    def write(path: Path, report: Report) -> Path:
        save(path, report=report)
        return path

    run, still = w.playback.current, w.desk.inspection.still
    if run and run.model and still:
        setup, whole = run.setup, still.at(run.steps)
        info = {"recipe": setup.recipe, "model": run.model.identity, "branch": run.branch}
        info |= setup.settings.spelt_out(setup.recipe)
        save: Callable[..., None] = partial(save_run, still=whole, title=run.title, info=info)
        if path := _destination(w, "run", kinds):
            w.desk.exports.submit(partial(write, path), lambda path: w.bench.say(f"Wrote {path}"))


def _destination(w: "Window", what: str, kinds: Mapping[str, str]) -> Path | None:
    """It starts outside the project's folder, where a picture would count as a photo."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    start = w.export_folder / f"{Path(w.bench.name or 'epviewer').stem}-{what}"
    name, chosen = QFileDialog.getSaveFileName(
        w, f"Export the {what}", str(start), ";;".join(filters)
    )
    if not name:
        return None
    path = Path(name)
    if path.suffix.lower() not in kinds:
        path = Path(name + filters.get(chosen, next(iter(kinds))))
        if os.path.lexists(path):  # the dialog has not asked about this name
            w.bench.fail(f"{path}: there is such a file already; to replace it, choose it by name")
            return None
    if w.bench.ledger and w.bench.project.name_of(path) in w.bench.library.names:
        w.bench.fail(f"{path}: that is one of the project's photos; choose another name")
        return None
    w.export_folder = path.parent
    return path
