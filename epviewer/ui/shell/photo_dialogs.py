"""What has to be asked before many photos are split or marked."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QInputDialog,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from epviewer.records.splits import TEST, TRAIN, VAL
from epviewer.ui import style
from epviewer.util.text import format_count
from epviewer.workspace.label.many_photos import DoneCandidates
from epviewer.workspace.label.random_split import SplitRecipe
from epviewer.workspace.session import Session

Buttons = QDialogButtonBox.StandardButton

NO_SPLIT = "(none)"
HELD_OUT_PERCENTS = {VAL: 10, TEST: 10}  # at first. The rest is for training
MAX_SEED = 999_999


def set_split(parent: QWidget, session: Session) -> None:
    """Ask for a split, and put the selected photos in it."""
    many_photos = session.many_photos
    splits = list(dict.fromkeys([TRAIN, VAL, TEST, *session.editor.photo_index.totals.splits]))
    prompt = f"The split of {format_count(many_photos.selected_count, 'photo')}"
    split, accepted = QInputDialog.getItem(parent, "Set the split", prompt, [*splits, NO_SPLIT])
    if accepted:
        many_photos.set_split("" if split == NO_SPLIT else split)


def mark_done(parent: QWidget, session: Session) -> None:
    """Mark the selected photos as done. Those with drafts or with nothing need a yes."""
    session.tools.current.finish()
    candidates = session.many_photos.done_candidates()
    if candidates.drafted or candidates.empty:
        MarkDoneDialog(parent, session, candidates).open()
    else:
        session.many_photos.mark_done(candidates.labelled, done=True)


class _PhotosDialog(QDialog):
    """A dialog whose OK button says how many photos it will change."""

    def __init__(self, parent: QWidget, session: Session, title: str) -> None:
        super().__init__(parent)
        self._session = session
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.buttons = QDialogButtonBox(Buttons.Ok | Buttons.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)

    def _show_count(self, verb: str, count: int) -> None:
        self.buttons.button(Buttons.Ok).setText(f"{verb} {format_count(count, 'photo')}")
        self.buttons.button(Buttons.Ok).setEnabled(count > 0)


class MarkDoneDialog(_PhotosDialog):
    """Asks whether the photos with drafts, and those with no shapes, are meant too."""

    def __init__(self, parent: QWidget, session: Session, candidates: DoneCandidates) -> None:
        super().__init__(parent, session, "Mark as done")
        self._candidates = candidates
        self.with_drafted = QCheckBox(
            f"Mark the {format_count(len(candidates.drafted), 'photo')} with drafts: accept "
            f"those from a score of {session.editor.draft_threshold:g}, and reject the rest"
        )
        self.with_empty = QCheckBox(
            f"Mark the {format_count(len(candidates.empty), 'photo')} with no shapes, as empty"
        )
        layout = QVBoxLayout(self)
        layout.addWidget(style.plain_label("In a done photo, all that has no shape is background."))
        for checkbox in (self.with_drafted, self.with_empty):
            checkbox.toggled.connect(self._refresh)
            layout.addWidget(checkbox)
        layout.addWidget(self.buttons)
        self.with_drafted.setVisible(bool(candidates.drafted))
        self.with_empty.setVisible(bool(candidates.empty))
        self._refresh()

    def accept(self) -> None:
        self._session.many_photos.mark_done(self._names(), done=True)
        super().accept()

    def _names(self) -> list[str]:
        names = list(self._candidates.labelled)
        if self.with_drafted.isChecked():
            names += self._candidates.drafted
        if self.with_empty.isChecked():
            names += self._candidates.empty
        return names

    def _refresh(self) -> None:
        self._show_count("Mark", len(self._names()))


class RandomSplitDialog(_PhotosDialog):
    """Asks for shares and a seed, and splits the selected photos or else all that are listed."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, session, "Split at random")
        photo_index = session.editor.photo_index
        is_selection = session.many_photos.selected_count > 1
        names = session.many_photos.selected_names if is_selection else photo_index.filtered_names
        self._all_names = names
        self._new_names = [name for name in names if not photo_index.summary(name).split]
        self._train_share = style.plain_label()
        self.percents = {split: QSpinBox(suffix=" %", maximum=100) for split in HELD_OUT_PERCENTS}
        self.seed = QSpinBox(maximum=MAX_SEED)
        split_count = len(names) - len(self._new_names)
        self.redo_splits = QCheckBox(f"Also the {split_count:,} that have a split already")
        self.redo_splits.setToolTip("A model that was trained on them may then be scored on them")
        scope = format_count(len(names), "selected photo" if is_selection else "listed photo")

        layout = QFormLayout(self)
        layout.addRow(style.plain_label(f"{scope}. Copies of a photo stay together."))
        layout.addRow(TRAIN, self._train_share)
        for split, spin_box in self.percents.items():
            spin_box.setValue(HELD_OUT_PERCENTS[split])
            layout.addRow(split, spin_box)
        layout.addRow("Seed", self.seed)
        layout.addRow(self.redo_splits)
        layout.addRow(self.buttons)
        self.redo_splits.setVisible(split_count > 0)
        self.redo_splits.toggled.connect(self._refresh)
        for spin_box in self.percents.values():
            spin_box.valueChanged.connect(self._refresh)
        self._refresh()

    def accept(self) -> None:
        recipe = SplitRecipe(shares=self._shares(), seed=self.seed.value())
        self._session.many_photos.split_at_random(self._names(), recipe)
        super().accept()

    def _names(self) -> list[str]:
        return self._all_names if self.redo_splits.isChecked() else self._new_names

    def _shares(self) -> dict[str, int]:
        held_out = {split: spin_box.value() for split, spin_box in self.percents.items()}
        return {TRAIN: 100 - sum(held_out.values()), **held_out}

    def _refresh(self) -> None:
        train_percent = self._shares()[TRAIN]
        is_valid = train_percent >= 0
        self._train_share.setText(f"{train_percent} %" if is_valid else "the others are over 100 %")
        self._show_count("Split", len(self._names()) if is_valid else 0)
