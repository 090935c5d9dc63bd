"""Asking what to import and export, and showing how it went."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QMessageBox,
    QPlainTextEdit,
    QVBoxLayout,
)

from epviewer.formats.kinds import SUFFIXES, Format, SeveralFormats, UnknownIds
from epviewer.scene.errors import cause
from epviewer.ui import style, widgets
from epviewer.workspace.requests import Export, Import, Outcome
from epviewer.workspace.transfers import Ended

if TYPE_CHECKING:
    from epviewer.ui.window import Window

Buttons = QDialogButtonBox.StandardButton

MOST_LINES = 1000
CARRIES = {
    Format.COCO: "One file, with everything. Ellipses become polygons for other tools.",
    Format.LABELME: "A folder, with a JSON file beside each photo.",
    Format.LABELME_XML: "A folder in the layout of MIT's LabelMe. Every shape is a polygon.",
    Format.VOC: "A folder. Other tools see only each shape's box.",
    Format.YOLO: "A folder with data.yaml. Lines, points, crowds and attributes are left out.",
    Format.CVAT: "A folder with annotations.xml, to upload as 'CVAT 1.1'.",
    Format.CSV: "One file, with each photo's corners, sizes and homography, and no shapes.",
}


def import_file(w: "Window") -> None:
    kinds = f"Labels ({' '.join(f'*{suffix}' for suffix in SUFFIXES)});;All files (*)"
    if name := QFileDialog.getOpenFileName(w, "Import labels", w.bench.project.folder, kinds)[0]:
        w.desk.transfers.import_from(Path(name))


def import_folder(w: "Window") -> None:
    title = "Import a folder of labels"
    if name := QFileDialog.getExistingDirectory(w, title, w.bench.project.folder):
        w.desk.transfers.import_from(Path(name))


class ExportDialog(QDialog):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self.setWindowTitle("Export labels")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.form, self.place = QComboBox(), QLineEdit()
        self.form.addItems([form.words for form in Format])
        self.photos, self._carries = QCheckBox("Copy the photos into it"), style.plain_label()
        self.photos.setChecked(True)
        self.place.setMinimumWidth(440)
        browse = widgets.button("Browse…", self._browse)
        browse.setAutoDefault(False)
        buttons = QDialogButtonBox(Buttons.Ok | Buttons.Cancel)
        buttons.button(Buttons.Ok).setText("Export")
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QFormLayout(self)
        layout.addRow("Format", self.form)
        layout.addRow("", self._carries)
        layout.addRow("To", widgets.row(self.place, browse))
        layout.addRow("", self.photos)
        layout.addRow(buttons)
        self.form.currentIndexChanged.connect(self._chosen)
        self._chosen()

    @property
    def _format(self) -> Format:
        return list(Format)[self.form.currentIndex()]

    def accept(self) -> None:
        if not self.place.text().strip():
            return
        try:
            out = Path(self._window.bench.project.folder, Path(self.place.text()).expanduser())
            taken = any(out.iterdir()) if out.is_dir() else out.exists()
        except (OSError, RuntimeError) as error:  # the latter for an unknown ~user
            self._window.bench.fail(f"{self.place.text()}: {cause(error)}")
            return
        if not taken or self._may_overwrite(out):
            request = Export(out, self._format, taken, self.photos.isChecked())
            self._window.desk.transfers.export(request)
            super().accept()

    def _may_overwrite(self, out: Path) -> bool:
        what = "the files of the same names, and any earlier export, in " * out.is_dir()
        box = QMessageBox(
            QMessageBox.Icon.Warning, "epviewer", f"Overwrite {what}{out}?", parent=self
        )
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setStandardButtons(QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.No)
        box.setDefaultButton(QMessageBox.StandardButton.No)
        return box.exec() == QMessageBox.StandardButton.Yes

    def _chosen(self) -> None:
        """A folder is offered beside the project's, where its photos will not join the project."""
        form, folder = self._format, Path(self._window.bench.project.folder)
        self._carries.setText(CARRIES[form])
        self.photos.setEnabled(form.is_folder)
        file = folder / ("homographies.csv" if form is Format.CSV else "labels.json")
        self.place.setText(str(folder.parent / f"{folder.name}-{form}" if form.is_folder else file))

    def _browse(self) -> None:
        form, now = self._format, self.place.text()
        if form.is_folder:
            name = QFileDialog.getExistingDirectory(self, "Export into", str(Path(now).parent))
        else:
            quiet, kind = QFileDialog.Option.DontConfirmOverwrite, f"{form.words} (*{form.suffix})"
            name = QFileDialog.getSaveFileName(self, "Export to", now, kind, options=quiet)[0]
        self.place.setText(name or now)


class Summary(QDialog):
    """It leaves the window usable, so that what it names can be looked up."""

    def __init__(self, window: "Window", title: str, headline: str, details: str = "") -> None:
        super().__init__(window)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.headline, self.details = style.plain_label(headline), QPlainTextEdit(details)
        self.headline.setWordWrap(True)
        self.details.setReadOnly(True)
        self.buttons = QDialogButtonBox(Buttons.Close)
        self.buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in (self.headline, self.details, self.buttons):
            layout.addWidget(widget)
        self.details.setVisible(bool(details))
        self.resize(760, 380 if details else 0)

    def offer(self, words: str, call: Callable[[], object]) -> None:
        button = self.buttons.addButton(words, QDialogButtonBox.ButtonRole.ActionRole)
        button.clicked.connect(lambda: call())
        button.clicked.connect(self.accept)


def show_ending(w: "Window", ended: Ended) -> None:
    request, result = ended.request, ended.result
    title = "Import" if isinstance(request, Import) else "Export"

    def again(images: str = "", ids: str = "", form: Format | None = None) -> None:
        assert isinstance(request, Import)
        changes: dict[str, Any] = {
            "images": images and Path(images),
            "ids": ids and Path(ids),
            "form": form,
        }
        if given := {name: value for name, value in changes.items() if value}:
            w.desk.transfers.start_import(replace(request, **given))

    if isinstance(result, Outcome):
        headline = result.summary[0].upper() + result.summary[1:]
        w.bench.say(headline)
        if not (result.problems or result.notes):
            return
        summary = Summary(w, title, headline, _details(result))
        if result.absent:
            where = partial(QFileDialog.getExistingDirectory, w, "The photos' folder")
            summary.offer("Find the photos…", lambda: again(images=where()))
    elif isinstance(result, SeveralFormats):
        summary = Summary(w, title, f"{result.args[0]} has labels in several formats. Which?")
        for form in result.args[1]:
            summary.offer(form.words, partial(again, form=form))
    elif isinstance(result, UnknownIds):
        summary = Summary(w, title, str(result).removesuffix(" with --ids"))
        which = partial(QFileDialog.getOpenFileName, w, "The COCO file", "", "COCO (*.json)")
        summary.offer("Choose it…", lambda: again(ids=which()[0]))
    else:
        w.bench.fail(str(result))
        return
    summary.show()


def _details(outcome: Outcome) -> str:
    problems = outcome.problems[:MOST_LINES]
    if more := len(outcome.problems) - len(problems):
        problems.append(f"and {more:,} more")
    parts = [("Set aside", "\n".join(problems)), ("Notes", "\n\n".join(outcome.notes))]
    return "\n\n".join(f"{title}:\n{text}" for title, text in parts if text)
