"""Small widgets that leave the keyboard to the window's commands."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QLineEdit, QPushButton, QWidget


class Field(QLineEdit):
    """Enter applies what was typed, Esc drops it, and either gives the keys back."""

    def __init__(
        self,
        placeholder: str,
        apply: Callable[[str], object] | None = None,
        on_leaving: bool = True,
    ) -> None:
        super().__init__(placeholderText=placeholder)
        self._apply, self._shown = apply, ""
        (self.editingFinished if on_leaving else self.returnPressed).connect(self._finished)

    def show_text(self, text: str) -> None:
        self._shown = text
        if not (self.hasFocus() and self.isModified()):
            self.setText(text)

    def event(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            plain = not event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if plain:
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.setText(self._shown)
        super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.window().setFocus()

    def _finished(self) -> None:
        if self._apply and self.isModified():
            text = self.text()
            self.setText(self._shown)
            self._apply(text)


class _Choice(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # a stray scroll must not make an edit


def button(title: str, clicked: Callable[[], object]) -> QPushButton:
    widget = QPushButton(title)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda: _after_fields(widget, clicked))
    return widget


def switch(title: str, clicked: Callable[[bool], object]) -> QCheckBox:
    """Only the user's clicks are reported, not `setChecked`."""
    widget = QCheckBox(title)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda on: _after_fields(widget, lambda: clicked(on)))
    return widget


def choice(chosen: Callable[[int], object]) -> QComboBox:
    widget = _Choice()
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.activated.connect(lambda index: _after_fields(widget, lambda: chosen(index)))
    return widget


def row(*widgets: QWidget | None) -> QHBoxLayout:
    """None stands for a gap that stretches."""
    layout = QHBoxLayout()
    layout.setSpacing(6)
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget)
    return layout


def _after_fields(widget: QWidget, call: Callable[[], object]) -> None:
    """A field that is being typed in is applied first."""
    if isinstance(widget.window().focusWidget(), QLineEdit):
        widget.window().setFocus()
    call()
