"""The Model view's left side: the model in use, and training another."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFileDialog,
    QMessageBox,
    QPlainTextEdit,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from epviewer.outputs.guard import REPLACED_FOLDER
from epviewer.pursuit.recipe_spec import TrainingStage
from epviewer.ui import style
from epviewer.ui.model.priors_dialog import PriorsDialog
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.action_buttons import ActionButtons
from epviewer.workspace.model.holding_out import HOLD_OUT_A_FIFTH
from epviewer.workspace.session import Session

# Each stage's name, and what it learns.
STAGES = {
    TrainingStage.GRAPH: ("The graph", "Which objects are laid beside which, and how far apart"),
    TrainingStage.FIELDS: ("The fields (MRFs)", "The graph, in the form that the sampler takes"),
    TrainingStage.HEADS: ("The networks' heads", "What a patch holds, and how large that is"),
    TrainingStage.DATA_MODELS: ("The data models", "How the networks see and miss each category"),
    TrainingStage.CALIBRATION: ("The calibration", "How far a score is to be trusted"),
}
TRAINING_HEADING = "THE LAST TRAINING"
PREVIEW_HEADING = "A PREVIEW, WHICH CHANGES NO MODEL"
PANEL_WIDTH = 300  # pixels

_Button = QMessageBox.StandardButton


class TrainingPanel(QWidget):
    """Shows what a training would take, starts it, and has the notes on it."""

    def __init__(self, session: Session, buttons: ActionButtons) -> None:
        super().__init__()
        self._session = session
        self._manager = session.model_manager
        self._manager.confirm_replace = self._confirm_replace
        self._trains_once_split = False

        self.stage_checkboxes = {}
        for stage, (name, purpose) in STAGES.items():
            checkbox = controls.checkbox(name, partial(self._manager.set_stage_enabled, stage))
            checkbox.setToolTip(purpose)
            self.stage_checkboxes[stage] = checkbox
        self.active_model_label = style.plain_label(faint=True)
        self.photos_label = style.plain_label(faint=True)
        self.output_label = style.plain_label(faint=True)
        for label in (self.active_model_label, self.photos_label, self.output_label):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.notes = QPlainTextEdit(readOnly=True)
        self.notes.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._lay_out(buttons)

    def refresh(self) -> None:
        manager = self._manager
        setup = self._session.playback.setup
        if self._trains_once_split and not self._session.many_photos.jobs.pending:
            self._trains_once_split = False
            if manager.done_photos.held_out_count:  # or the split has failed, or was cancelled
                manager.train(setup)

        recipe = setup.recipe
        folder = manager.active_folder(recipe)
        self.active_model_label.setText(folder.name if folder else f"The shipped {recipe} model")
        self.photos_label.setText(manager.done_photos.description)
        self.output_label.setText(f"Into {manager.output_folder(recipe).name}")
        for stage, checkbox in self.stage_checkboxes.items():
            checkbox.setVisible(stage in recipe.spec.stages)
            checkbox.setChecked(stage not in manager.skipped_stages)
        text = self._notes_text()
        if text != self.notes.toPlainText():
            self.notes.setPlainText(text)

    def train(self) -> None:
        """Train, after offering to hold some photos out if none is."""
        manager = self._manager
        self._session.editor.complete_photo_index()
        done_photos = manager.done_photos
        answer = self._ask_to_hold_out() if done_photos.should_hold_some_out else _Button.No
        if answer == _Button.No:
            manager.train(self._session.playback.setup)
        elif answer == _Button.Yes:
            names = done_photos.names_without_split
            self._session.many_photos.split_at_random(names, HOLD_OUT_A_FIFTH)
            self._trains_once_split = True

    def edit_priors(self) -> None:
        """Open the dialog of the categories and the master graph."""
        setup = self._session.playback.setup
        with self._session.editor.catch_user_errors():
            save = partial(self._manager.set_priors, setup=setup)
            PriorsDialog(self, self._manager.priors(setup.recipe), save).open()

    def choose_output_folder(self) -> None:
        """Ask where the next training should put its model."""
        if folder := self._ask_for_folder("Train into a folder"):
            self._manager.set_output_folder(self._session.playback.setup.recipe, folder)

    def choose_model(self) -> None:
        """Ask for a model's folder, and use it for the current recipe."""
        if folder := self._ask_for_folder("Use a model folder"):
            self._manager.use_model(folder, self._session.playback.setup.recipe)

    def _lay_out(self, buttons: ActionButtons) -> None:
        self.setFixedWidth(PANEL_WIDTH)
        column = QVBoxLayout(self)
        column.addWidget(style.heading_label("The model in use"))
        column.addWidget(self.active_model_label)
        model_buttons = (
            buttons.create_button("Use a model folder", "Use another"),
            buttons.create_button("Use the shipped model", "Use the shipped one"),
        )
        column.addLayout(controls.hbox(*model_buttons, None))
        column.addSpacing(8)

        column.addWidget(style.heading_label("Train from this project"))
        column.addWidget(self.photos_label)
        column.addWidget(
            buttons.create_button("Edit the categories", "Categories and master graph")
        )
        for checkbox in self.stage_checkboxes.values():
            column.addWidget(checkbox)
        column.addWidget(self.output_label)
        training_buttons = (
            buttons.create_button("Train", "Train"),
            buttons.create_button("Cancel the training", "Cancel"),
            buttons.create_button("Choose where to train", "Into another folder"),
        )
        column.addLayout(controls.hbox(*training_buttons, None))
        column.addWidget(self.notes, 1)

    def _notes_text(self) -> str:
        """The last training's notes, and then those of the preview that say something else."""
        training_notes = self._manager.training_notes
        report = self._manager.model_report
        all_preview_notes = report.notes if report else []
        preview_notes = [note for note in all_preview_notes if note not in training_notes]
        paragraphs = []
        if training_notes:
            paragraphs += [TRAINING_HEADING, *training_notes]
        if preview_notes:
            paragraphs += [PREVIEW_HEADING, *preview_notes]
        return "\n\n".join(paragraphs)

    def _ask_to_hold_out(self) -> int:
        question = (
            "Hold out a fifth of the done photos, to score the model on?\n\n"
            "Yes gives that fifth the split val, and the rest train. No trains on them all, and "
            "Evaluate then has nothing to score until you label more."
        )
        buttons = _Button.Yes | _Button.No | _Button.Cancel
        return QMessageBox.question(self, "Train", question, buttons, _Button.Yes)

    def _confirm_replace(self, reason: str) -> bool:
        question = f"{reason}.\n\nReplace it? What is there now will be kept in {REPLACED_FOLDER}."
        buttons = _Button.Yes | _Button.Cancel
        answer = QMessageBox.question(self, "Replace", question, buttons, _Button.Cancel)
        return answer == _Button.Yes

    def _ask_for_folder(self, title: str) -> Path | None:
        name = QFileDialog.getExistingDirectory(self, title, self._session.editor.project.folder)
        return Path(name) if name else None
