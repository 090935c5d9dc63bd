"""Asking what to import and export, and showing how it went."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QVBoxLayout,
)

from epviewer.formats.kinds import SUFFIXES, Format, SeveralFormats, UnknownIds
from epviewer.scene.errors import UserError, cause
from epviewer.scene.overwriting import NeedsForce
from epviewer.ui import style, widgets
from epviewer.workspace.requests import Export, Import, Outcome
from epviewer.workspace.transfers import Ended

if TYPE_CHECKING:
    from epviewer.ui.window import Window

Buttons = QDialogButtonBox.StandardButton

MOST_LINES = 1000
WRITABLE = [form for form in Format if form.is_writable]
CARRIES = {
    Format.COCO: "One file, with everything. Ellipses become polygons for other tools.",
    Format.LABELME: "A folder, with a JSON file beside each photo.",
    Format.LABELME_XML: "A folder in the layout of MIT's LabelMe. Every shape is a polygon.",
    Format.VOC: "A folder. Other tools see only each shape's box.",
    Format.YOLO: "A folder with data.yaml. It has only done photos, and only their objects.",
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
        self.form.addItems([form.words for form in WRITABLE])
        self.photos, self._carries = QCheckBox("Copy the photos into it"), style.plain_label()
        self.photos.setChecked(True)
        self.done_only = QCheckBox("Only the photos that are done")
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
        layout.addRow("", self.done_only)
        layout.addRow(buttons)
        self.form.currentIndexChanged.connect(self._chosen)
        self._chosen()

    @property
    def _format(self) -> Format:
        return WRITABLE[self.form.currentIndex()]

    def accept(self) -> None:
        if not self.place.text().strip():
            return
        try:
            out = Path(self._window.bench.project.folder, Path(self.place.text()).expanduser())
            out.exists()  # which raises for a name that the disk cannot have
        except (OSError, RuntimeError) as error:  # the latter for an unknown ~user
            self._window.bench.fail(f"{self.place.text()}: {cause(error)}")
            return
        request = Export(
            out,
            self._format,
            with_photos=self.photos.isChecked() or not self._format.is_folder,
            done_only=self.done_only.isChecked(),
        )
        self._window.desk.transfers.export(request)
        super().accept()

    def _chosen(self) -> None:
        """A folder is offered beside the project's, where its photos will not join the project."""
        form, folder = self._format, Path(self._window.bench.project.folder)
        self._carries.setText(CARRIES[form])
        self.photos.setEnabled(form.is_folder)
        self.done_only.setEnabled(form is not Format.YOLO)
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

    def offer(self, words: str, call: Callable[[], object]) -> QPushButton:
        button = self.buttons.addButton(words, QDialogButtonBox.ButtonRole.ActionRole)
        button.clicked.connect(lambda: call())
        button.clicked.connect(self.accept)
        return button


def show_ending(w: "Window", ended: Ended) -> None:
    """Say how an import or an export went, and offer what would mend it."""
    if isinstance(ended.result, UserError):
        _show_error(w, ended.request, ended.result)
    elif isinstance(ended.request, Import) and ended.is_preview:
        _show_preview(w, ended.request, ended.result)
    else:
        _show_outcome(w, ended.request, ended.result)


def _show_preview(w: "Window", request: Import, outcome: Outcome) -> None:
    transfers = w.desk.transfers
    details = _details(outcome, outcome.changes)
    summary = Summary(w, f"Import {request.source.name}", _headline(outcome), details)
    summary.rejected.connect(partial(transfers.decline, request))
    _offer_remedies(w, summary, request, outcome)
    if outcome.has_changes:
        summary.buttons.setStandardButtons(Buttons.Cancel)
        summary.offer("Import", partial(transfers.confirm, request)).setDefault(True)
    summary.show()


def _show_outcome(w: "Window", request: Import | Export, outcome: Outcome) -> None:
    """An import's notes have been seen in its preview."""
    w.bench.say(_headline(outcome))
    if isinstance(request, Import):
        if outcome.problems or outcome.absent:
            summary = Summary(w, "Import", _headline(outcome), _details(outcome))
            _offer_remedies(w, summary, request, outcome)
            summary.show()
    elif outcome.problems or outcome.notes:
        Summary(w, "Export", _headline(outcome), _details(outcome)).show()


def _offer_remedies(w: "Window", summary: Summary, request: Import, outcome: Outcome) -> None:
    start = w.desk.transfers.start_import

    def find_photos() -> None:
        if folder := QFileDialog.getExistingDirectory(w, "The photos' folder"):
            start(replace(request, images=Path(folder)))
        else:
            w.desk.transfers.decline(request)

    if outcome.absent:
        summary.offer("Find the photos…", find_photos)
    if outcome.resized:
        summary.offer("Rescale the labels", partial(start, replace(request, rescale=True)))


def _show_error(w: "Window", request: Import | Export, error: UserError) -> None:
    transfers = w.desk.transfers
    if isinstance(request, Export) and isinstance(error, NeedsForce):
        words = f"{error.reason}. What an export replaces is kept in a hidden folder beside it."
        summary = Summary(w, "Export", words)
        summary.offer("Export anyway", partial(transfers.export, replace(request, force=True)))
    elif isinstance(request, Import) and isinstance(error, SeveralFormats):
        folder, formats = error.args
        summary = Summary(w, "Import", f"{folder} has labels in several formats. Which?")
        for form in formats:
            summary.offer(form.words, partial(transfers.start_import, replace(request, form=form)))
    elif isinstance(request, Import) and isinstance(error, UnknownIds):
        summary = Summary(w, "Import", str(error).removesuffix(" with --ids"))
        summary.offer("Choose it…", partial(_import_with_ids, w, request))
    else:
        w.bench.fail(str(error))
        return
    summary.show()


def _import_with_ids(w: "Window", request: Import) -> None:
    if name := QFileDialog.getOpenFileName(w, "The COCO file", "", "COCO (*.json)")[0]:
        w.desk.transfers.start_import(replace(request, ids=Path(name)))


def _headline(outcome: Outcome) -> str:
    return outcome.summary[0].upper() + outcome.summary[1:]


def _details(outcome: Outcome, changes: Sequence[str] = ()) -> str:
    parts = {
        "Set aside": _first_lines(outcome.problems),
        "Notes": "\n\n".join(outcome.notes),
        "Changes": _first_lines(changes),
    }
    return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)


def _first_lines(lines: Sequence[str]) -> str:
    shown = list(lines[:MOST_LINES])
    if more := len(lines) - len(shown):
        shown.append(f"and {more:,} more")
    return "\n".join(shown)
