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

from epviewer.formats.common.label_formats import (
    IMPORT_SUFFIXES,
    LabelFormat,
    MixedFormatsError,
    UnknownIdsError,
)
from epviewer.outputs.guard import NeedsForceError
from epviewer.services.requests import ExportRequest, ImportRequest, TransferOutcome
from epviewer.ui import style
from epviewer.ui.widgets import controls
from epviewer.util.errors import UserError, cause
from epviewer.workspace.project.transfers import TransferResult

if TYPE_CHECKING:
    from epviewer.ui.shell.window import MainWindow

Buttons = QDialogButtonBox.StandardButton

MAX_LINES = 1000
WRITABLE_FORMATS = [form for form in LabelFormat if form.is_writable]
FORMAT_DESCRIPTIONS = {
    LabelFormat.COCO: "One file, with everything. Ellipses become polygons for other tools.",
    LabelFormat.LABELME: "A folder, with a JSON file beside each photo.",
    LabelFormat.LABELME_XML: "A folder in the layout of MIT's LabelMe. Every shape is a polygon.",
    LabelFormat.VOC: "A folder. Other tools see only each shape's box.",
    LabelFormat.YOLO: "A folder with data.yaml. It has only done photos, and only their objects.",
    LabelFormat.CVAT: "A folder with annotations.xml, to upload as 'CVAT 1.1'.",
    LabelFormat.CSV: "One file, with each photo's corners, sizes and homography, and no shapes.",
}


def import_file(w: "MainWindow") -> None:
    kinds = f"Labels ({' '.join(f'*{suffix}' for suffix in IMPORT_SUFFIXES)});;All files (*)"
    if name := QFileDialog.getOpenFileName(w, "Import labels", w.editor.project.folder, kinds)[0]:
        w.session.transfers.import_from(Path(name))


def import_folder(w: "MainWindow") -> None:
    title = "Import a folder of labels"
    if name := QFileDialog.getExistingDirectory(w, title, w.editor.project.folder):
        w.session.transfers.import_from(Path(name))


class ExportDialog(QDialog):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self.setWindowTitle("Export labels")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.format_combo = QComboBox()
        self.path_edit = QLineEdit()
        self.format_combo.addItems([form.display_name for form in WRITABLE_FORMATS])
        self.copy_photos = QCheckBox("Copy the photos into it")
        self._carries = style.plain_label()
        self.copy_photos.setChecked(True)
        self.done_only = QCheckBox("Only the photos that are done")
        self.path_edit.setMinimumWidth(440)
        browse = controls.button("Browse…", self._browse)
        browse.setAutoDefault(False)
        buttons = QDialogButtonBox(Buttons.Ok | Buttons.Cancel)
        buttons.button(Buttons.Ok).setText("Export")
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QFormLayout(self)
        layout.addRow("Format", self.format_combo)
        layout.addRow("", self._carries)
        layout.addRow("To", controls.hbox(self.path_edit, browse))
        layout.addRow("", self.copy_photos)
        layout.addRow("", self.done_only)
        layout.addRow(buttons)
        self.format_combo.currentIndexChanged.connect(self._chosen)
        self._chosen()

    @property
    def _format(self) -> LabelFormat:
        return WRITABLE_FORMATS[self.format_combo.currentIndex()]

    def accept(self) -> None:
        if not self.path_edit.text().strip():
            return
        try:
            out = Path(self._window.editor.project.folder, Path(self.path_edit.text()).expanduser())
            out.exists()  # which raises for a name that the disk cannot have
        except (OSError, RuntimeError) as error:  # the latter for an unknown ~user
            self._window.editor.show_error(f"{self.path_edit.text()}: {cause(error)}")
            return
        request = ExportRequest(
            out,
            self._format,
            with_photos=self.copy_photos.isChecked() or not self._format.is_folder,
            done_only=self.done_only.isChecked(),
        )
        self._window.session.transfers.start_export(request)
        super().accept()

    def _chosen(self) -> None:
        """A folder is offered beside the project's, where its photos will not join the project."""
        form = self._format
        folder = Path(self._window.editor.project.folder)
        self._carries.setText(FORMAT_DESCRIPTIONS[form])
        self.copy_photos.setEnabled(form.is_folder)
        self.done_only.setEnabled(form is not LabelFormat.YOLO)
        file = folder / ("homographies.csv" if form is LabelFormat.CSV else "labels.json")
        self.path_edit.setText(
            str(folder.parent / f"{folder.name}-{form}" if form.is_folder else file)
        )

    def _browse(self) -> None:
        form = self._format
        now = self.path_edit.text()
        if form.is_folder:
            name = QFileDialog.getExistingDirectory(self, "Export into", str(Path(now).parent))
        else:
            quiet = QFileDialog.Option.DontConfirmOverwrite
            kind = f"{form.display_name} (*{form.suffix})"
            name = QFileDialog.getSaveFileName(self, "Export to", now, kind, options=quiet)[0]
        self.path_edit.setText(name or now)


class TransferSummaryDialog(QDialog):
    """It leaves the window usable, so that what it names can be looked up."""

    def __init__(self, window: "MainWindow", title: str, headline: str, details: str = "") -> None:
        super().__init__(window)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.headline = style.plain_label(headline)
        self.details = QPlainTextEdit(details)
        self.headline.setWordWrap(True)
        self.details.setReadOnly(True)
        self.buttons = QDialogButtonBox(Buttons.Close)
        self.buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in (self.headline, self.details, self.buttons):
            layout.addWidget(widget)
        self.details.setVisible(bool(details))
        self.resize(760, 380 if details else 0)

    def add_action_button(self, words: str, call: Callable[[], object]) -> QPushButton:
        button = self.buttons.addButton(words, QDialogButtonBox.ButtonRole.ActionRole)
        button.clicked.connect(lambda: call())
        button.clicked.connect(self.accept)
        return button


def show_transfer_result(w: "MainWindow", ended: TransferResult) -> None:
    """Say how an import or an export went, and offer what would mend it."""
    if isinstance(ended.result, UserError):
        _show_error(w, ended.request, ended.result)
    elif isinstance(ended.request, ImportRequest) and ended.is_preview:
        _show_preview(w, ended.request, ended.result)
    else:
        _show_outcome(w, ended.request, ended.result)


def _show_preview(w: "MainWindow", request: ImportRequest, outcome: TransferOutcome) -> None:
    transfers = w.session.transfers
    details = _details(outcome, outcome.change_lines)
    summary = TransferSummaryDialog(w, f"Import {request.source.name}", _headline(outcome), details)
    summary.rejected.connect(partial(transfers.decline_import, request))
    _offer_remedies(w, summary, request, outcome)
    if outcome.has_changes:
        summary.buttons.setStandardButtons(Buttons.Cancel)
        summary.add_action_button("Import", partial(transfers.confirm_import, request)).setDefault(
            True
        )
    summary.show()


def _show_outcome(
    w: "MainWindow", request: ImportRequest | ExportRequest, outcome: TransferOutcome
) -> None:
    """An import's notes have been seen in its preview."""
    w.editor.show_status(_headline(outcome))
    if isinstance(request, ImportRequest):
        if outcome.problems or outcome.missing_count:
            summary = TransferSummaryDialog(w, "Import", _headline(outcome), _details(outcome))
            _offer_remedies(w, summary, request, outcome)
            summary.show()
    elif outcome.problems or outcome.notes:
        TransferSummaryDialog(w, "Export", _headline(outcome), _details(outcome)).show()


def _offer_remedies(
    w: "MainWindow",
    summary: TransferSummaryDialog,
    request: ImportRequest,
    outcome: TransferOutcome,
) -> None:
    start = w.session.transfers.start_import

    def find_photos() -> None:
        if folder := QFileDialog.getExistingDirectory(w, "The photos' folder"):
            start(replace(request, images=Path(folder)))
        else:
            w.session.transfers.decline_import(request)

    if outcome.missing_count:
        summary.add_action_button("Find the photos…", find_photos)
    if outcome.resized_count:
        summary.add_action_button(
            "Rescale the labels", partial(start, replace(request, rescale=True))
        )


def _show_error(w: "MainWindow", request: ImportRequest | ExportRequest, error: UserError) -> None:
    transfers = w.session.transfers
    if isinstance(request, ExportRequest) and isinstance(error, NeedsForceError):
        words = f"{error.reason}. What an export replaces is kept in a hidden folder beside it."
        summary = TransferSummaryDialog(w, "Export", words)
        summary.add_action_button(
            "Export anyway", partial(transfers.start_export, replace(request, force=True))
        )
    elif isinstance(request, ImportRequest) and isinstance(error, MixedFormatsError):
        folder, formats = error.args
        summary = TransferSummaryDialog(
            w, "Import", f"{folder} has labels in several formats. Which?"
        )
        for form in formats:
            summary.add_action_button(
                form.display_name, partial(transfers.start_import, replace(request, format=form))
            )
    elif isinstance(request, ImportRequest) and isinstance(error, UnknownIdsError):
        summary = TransferSummaryDialog(w, "Import", str(error).removesuffix(" with --ids"))
        summary.add_action_button("Choose it…", partial(_import_with_ids, w, request))
    else:
        w.editor.show_error(str(error))
        return
    summary.show()


def _import_with_ids(w: "MainWindow", request: ImportRequest) -> None:
    if name := QFileDialog.getOpenFileName(w, "The COCO file", "", "COCO (*.json)")[0]:
        w.session.transfers.start_import(replace(request, ids_file=Path(name)))


def _headline(outcome: TransferOutcome) -> str:
    return outcome.summary[0].upper() + outcome.summary[1:]


def _details(outcome: TransferOutcome, changes: Sequence[str] = ()) -> str:
    parts = {
        "Set aside": _first_lines(outcome.problems),
        "Notes": "\n\n".join(outcome.notes),
        "Changes": _first_lines(changes),
    }
    return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)


def _first_lines(lines: Sequence[str]) -> str:
    shown = list(lines[:MAX_LINES])
    if more := len(lines) - len(shown):
        shown.append(f"and {more:,} more")
    return "\n".join(shown)
