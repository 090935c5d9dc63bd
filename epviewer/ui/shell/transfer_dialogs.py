"""Asking what to import and export, and showing how it went."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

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
    QWidget,
)

from epviewer.formats.common.label_formats import (
    IMPORT_SUFFIXES,
    WRITABLE_FORMATS,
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
from epviewer.workspace.session import Session

Buttons = QDialogButtonBox.StandardButton

MAX_LINES = 1000  # of each list in a summary's details


def import_file(parent: QWidget, session: Session) -> None:
    """Ask for a file of labels, and start to import it."""
    patterns = " ".join(f"*{suffix}" for suffix in IMPORT_SUFFIXES)
    filters = f"Labels ({patterns});;All files (*)"
    start_folder = session.editor.project.folder
    name, _ = QFileDialog.getOpenFileName(parent, "Import labels", start_folder, filters)
    if name:
        session.transfers.import_from(Path(name))


def import_folder(parent: QWidget, session: Session) -> None:
    """Ask for a folder of labels, and start to import it."""
    start_folder = session.editor.project.folder
    name = QFileDialog.getExistingDirectory(parent, "Import a folder of labels", start_folder)
    if name:
        session.transfers.import_from(Path(name))


class ExportDialog(QDialog):
    """Asks for a format and a destination, and starts the export."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        self.setWindowTitle("Export labels")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        self.format_combo = QComboBox()
        self.format_combo.addItems([label_format.display_name for label_format in WRITABLE_FORMATS])
        self._description = style.plain_label()
        self.path_edit = QLineEdit()
        self.path_edit.setMinimumWidth(440)
        browse_button = controls.button("Browse…", self._browse)
        browse_button.setAutoDefault(False)
        self.copy_photos = QCheckBox("Copy the photos into it")
        self.copy_photos.setChecked(True)
        self.done_only = QCheckBox("Only the photos that are done")
        self._threshold = session.editor.draft_threshold
        self.with_drafts = QCheckBox(
            f"With the drafts that show, from a score of {self._threshold:g}"
        )
        buttons = QDialogButtonBox(Buttons.Ok | Buttons.Cancel)
        buttons.button(Buttons.Ok).setText("Export")
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)

        layout = QFormLayout(self)
        layout.addRow("Format", self.format_combo)
        layout.addRow("", self._description)
        layout.addRow("To", controls.hbox(self.path_edit, browse_button))
        layout.addRow("", self.copy_photos)
        layout.addRow("", self.done_only)
        layout.addRow("", self.with_drafts)
        layout.addRow(buttons)
        self.format_combo.currentIndexChanged.connect(self._show_format)
        self._show_format()

    @property
    def _format(self) -> LabelFormat:
        return WRITABLE_FORMATS[self.format_combo.currentIndex()]

    def accept(self) -> None:
        typed_path = self.path_edit.text()
        if not typed_path.strip():
            return
        editor = self._session.editor
        try:
            destination = Path(editor.project.folder, Path(typed_path).expanduser())
            destination.exists()  # which raises for a name that the disk cannot have
        except (OSError, RuntimeError) as error:  # the latter for an unknown ~user
            editor.show_error(f"{typed_path}: {cause(error)}")
            return
        request = ExportRequest(
            destination,
            self._format,
            with_photos=self.copy_photos.isChecked() or not self._format.is_folder,
            done_only=self.done_only.isChecked(),
            with_drafts=self.with_drafts.isChecked(),
            threshold=self._threshold if self.with_drafts.isChecked() else None,
        )
        self._session.transfers.start_export(request)
        super().accept()

    def _show_format(self) -> None:
        label_format = self._format
        self._description.setText(label_format.spec.description)
        # Greyed out, they would still seem to say what the export does.
        self.copy_photos.setVisible(label_format.is_folder)
        self.done_only.setVisible(label_format is not LabelFormat.YOLO)
        project_folder = Path(self._session.editor.project.folder)
        self.path_edit.setText(str(_suggested_destination(label_format, project_folder)))

    def _browse(self) -> None:
        label_format = self._format
        typed_path = self.path_edit.text()
        if label_format.is_folder:
            start_folder = str(Path(typed_path).parent)
            name = QFileDialog.getExistingDirectory(self, "Export into", start_folder)
        else:
            name, _ = QFileDialog.getSaveFileName(
                self,
                "Export to",
                typed_path,
                f"{label_format.display_name} (*{label_format.suffix})",
                options=QFileDialog.Option.DontConfirmOverwrite,
            )
        self.path_edit.setText(name or typed_path)


class TransferSummaryDialog(QDialog):
    """Tells of an import or an export, with buttons for what can be done next.

    It leaves the window usable, so that what it names can be looked up.
    """

    def __init__(self, parent: QWidget, title: str, headline: str, details: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.headline = style.plain_label(headline)
        self.headline.setWordWrap(True)
        self.details = QPlainTextEdit(details)
        self.details.setReadOnly(True)
        self.buttons = QDialogButtonBox(Buttons.Close)
        self.buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in (self.headline, self.details, self.buttons):
            layout.addWidget(widget)
        self.details.setVisible(bool(details))
        self.resize(760, 380 if details else 0)

    def add_action_button(self, text: str, on_clicked: Callable[[], object]) -> QPushButton:
        """Add a button that calls `on_clicked` and closes the dialog."""
        button = self.buttons.addButton(text, QDialogButtonBox.ButtonRole.ActionRole)
        button.clicked.connect(lambda: on_clicked())
        button.clicked.connect(self.accept)
        return button


def show_transfer_result(parent: QWidget, session: Session, transfer: TransferResult) -> None:
    """Show how an import or an export went, and offer what would repair it."""
    if isinstance(transfer.result, UserError):
        _show_error(parent, session, transfer.request, transfer.result)
    elif isinstance(transfer.request, ImportRequest) and transfer.is_preview:
        _show_preview(parent, session, transfer.request, transfer.result)
    else:
        _show_outcome(parent, session, transfer.request, transfer.result)


def _suggested_destination(label_format: LabelFormat, project_folder: Path) -> Path:
    if label_format.is_folder:
        # Beside the project's folder, where its photos will not join the project.
        return project_folder.parent / f"{project_folder.name}-{label_format}"
    if label_format is LabelFormat.CSV:
        return project_folder / "homographies.csv"
    if label_format is LabelFormat.OBJECTS:
        return project_folder / "objects.csv"
    return project_folder / f"labels{label_format.suffix}"


def _show_preview(
    parent: QWidget, session: Session, request: ImportRequest, outcome: TransferOutcome
) -> None:
    """Show what an import would change, and let the user confirm it."""
    transfers = session.transfers
    title = f"Import {request.source.name}"
    details = _details(outcome, outcome.change_lines)
    dialog = TransferSummaryDialog(parent, title, _headline(outcome), details)
    dialog.rejected.connect(partial(transfers.decline_import, request))
    _add_remedies(parent, session, dialog, request, outcome)
    if outcome.has_changes:
        dialog.buttons.setStandardButtons(Buttons.Cancel)
        button = dialog.add_action_button("Import", partial(transfers.confirm_import, request))
        button.setDefault(True)
    dialog.show()


def _show_outcome(
    parent: QWidget,
    session: Session,
    request: ImportRequest | ExportRequest,
    outcome: TransferOutcome,
) -> None:
    """Report a finished transfer in the status line, and in a dialog if there is more to say."""
    headline = _headline(outcome)
    session.editor.show_status(headline)
    if isinstance(request, ImportRequest):
        if outcome.problems or outcome.missing_count:  # its notes were seen in the preview
            dialog = TransferSummaryDialog(parent, "Import", headline, _details(outcome))
            _add_remedies(parent, session, dialog, request, outcome)
            dialog.show()
    elif outcome.problems or outcome.notes:
        TransferSummaryDialog(parent, "Export", headline, _details(outcome)).show()


def _add_remedies(
    parent: QWidget,
    session: Session,
    dialog: TransferSummaryDialog,
    request: ImportRequest,
    outcome: TransferOutcome,
) -> None:
    """Add buttons that import again, if photos were missing or of another size."""
    transfers = session.transfers

    def find_photos() -> None:
        if folder := QFileDialog.getExistingDirectory(parent, "The photos' folder"):
            transfers.start_import(replace(request, images=Path(folder)))
        else:
            transfers.decline_import(request)

    if outcome.missing_count:
        dialog.add_action_button("Find the photos…", find_photos)
    if outcome.resized_count:
        rescale = partial(transfers.start_import, replace(request, rescale=True))
        dialog.add_action_button("Rescale the labels", rescale)


def _show_error(
    parent: QWidget, session: Session, request: ImportRequest | ExportRequest, error: UserError
) -> None:
    """Show an error in a dialog if the user can answer it, and otherwise in the banner."""
    transfers = session.transfers
    if isinstance(request, ExportRequest) and isinstance(error, NeedsForceError):
        message = f"{error.reason}. What an export replaces is kept in a hidden folder beside it."
        dialog = TransferSummaryDialog(parent, "Export", message)
        force_export = partial(transfers.start_export, replace(request, force=True))
        dialog.add_action_button("Export anyway", force_export)
    elif isinstance(request, ImportRequest) and isinstance(error, MixedFormatsError):
        folder, label_formats = error.args
        message = f"{folder} has labels in several formats. Which?"
        dialog = TransferSummaryDialog(parent, "Import", message)
        for label_format in label_formats:
            import_format = partial(transfers.start_import, replace(request, format=label_format))
            dialog.add_action_button(label_format.display_name, import_format)
    elif isinstance(request, ImportRequest) and isinstance(error, UnknownIdsError):
        dialog = TransferSummaryDialog(parent, "Import", str(error).removesuffix(" with --ids"))
        dialog.add_action_button("Choose it…", partial(_import_with_ids, parent, session, request))
    else:
        session.editor.show_error(str(error))
        return
    dialog.show()


def _import_with_ids(parent: QWidget, session: Session, request: ImportRequest) -> None:
    name, _ = QFileDialog.getOpenFileName(parent, "The COCO file", "", "COCO (*.json)")
    if name:
        session.transfers.start_import(replace(request, ids_file=Path(name)))


def _headline(outcome: TransferOutcome) -> str:
    return outcome.summary[0].upper() + outcome.summary[1:]


def _details(outcome: TransferOutcome, change_lines: Sequence[str] = ()) -> str:
    sections = {
        "Set aside": _first_lines(outcome.problems),
        "Notes": "\n\n".join(outcome.notes),
        "Changes": _first_lines(change_lines),
    }
    return "\n\n".join(f"{title}:\n{text}" for title, text in sections.items() if text)


def _first_lines(lines: Sequence[str]) -> str:
    shown = list(lines[:MAX_LINES])
    if len(lines) > MAX_LINES:
        shown.append(f"and {len(lines) - MAX_LINES:,} more")
    return "\n".join(shown)
