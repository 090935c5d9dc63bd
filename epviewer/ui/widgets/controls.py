"""Small widgets that leave the keyboard to the window's actions.

They report only what the user does, never what a `refresh` sets, so that showing a change cannot
make another.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QEvent, QModelIndex, QPersistentModelIndex, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QSlider,
    QSpinBox,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QWidget,
)

ModelIndex = QModelIndex | QPersistentModelIndex  # as Qt gives it to a model


class TextField(QLineEdit):
    """A line of text. Enter applies what was typed, Esc drops it; either gives the keys back."""

    def __init__(
        self,
        placeholder: str,
        apply: Callable[[str], object] | None = None,
        on_leaving: bool = True,
    ) -> None:
        """With `on_leaving`, the text is also applied when the field loses the focus."""
        super().__init__(placeholderText=placeholder)
        self._apply = apply
        self._stored_text = ""
        finished = self.editingFinished if on_leaving else self.returnPressed
        finished.connect(self._apply_typed_text)

    def set_stored_text(self, text: str) -> None:
        """Set the text that the field goes back to, and show it unless the user is typing."""
        self._stored_text = text
        if not (self.hasFocus() and self.isModified()):
            self.setText(text)

    def event(self, event: QEvent) -> bool:
        if (
            event.type() is QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and not event.modifiers() & Qt.KeyboardModifier.ControlModifier
        ):
            event.accept()  # so that the key is typed, and runs no action
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.setText(self._stored_text)
        super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.window().setFocus()

    def _apply_typed_text(self) -> None:
        if self._apply and self.isModified():
            typed_text = self.text()
            self.setText(self._stored_text)
            self._apply(typed_text)


class _ComboBox(QComboBox):
    """Reports the index of the item that the user chooses."""

    def __init__(self, on_chosen: Callable[[int], object]) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(lambda index: _call_after_fields(self, on_chosen, index))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # a stray scroll must not make an edit


class ValueComboBox(_ComboBox):
    """A choice among values, each with its text. It reports the value that the user chooses."""

    def __init__(
        self, on_chosen: Callable[[Any], object], tooltip: str = "", min_letters: int = 4
    ) -> None:
        """It is at least `min_letters` letters wide."""
        super().__init__(lambda index: on_chosen(self._values[index]))
        self._texts: list[str] = []
        self._values: list[Any] = []
        self.setMinimumContentsLength(min_letters)
        self.setMaxVisibleItems(24)
        self.setToolTip(tooltip)

    def set_options(
        self, options: Mapping[str, Any] | Sequence[tuple[str, Any]], current: Any
    ) -> None:
        """Offer values by their texts, and show `current`, unless the list is dropped down."""
        pairs = list(options.items() if isinstance(options, Mapping) else options)
        texts = [text for text, _ in pairs]
        values = [value for _, value in pairs]
        if texts != self._texts or values != self._values:
            self._texts = texts
            self._values = values
            self.clear()
            self.addItems(texts)
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)
        if not self.view().isVisible():
            self.setCurrentIndex(values.index(current) if current in values else -1)

    @property
    def elided_text(self) -> str:
        """The current text, made to fit: it loses a closing remark in brackets, then its end."""
        text_rect = self.style().subControlRect(
            QStyle.ComplexControl.CC_ComboBox,
            self._style_option(),
            QStyle.SubControl.SC_ComboBoxEditField,
            self,
        )
        available_width = text_rect.width() - 2
        text = self.currentText()
        metrics = self.fontMetrics()
        if metrics.horizontalAdvance(text) > available_width and text.endswith(")"):
            text = text.rsplit(" (", 1)[0]
        return metrics.elidedText(text, Qt.TextElideMode.ElideRight, available_width)

    def paintEvent(self, event: QPaintEvent) -> None:
        option = self._style_option()
        option.currentText = self.elided_text
        painter = QStylePainter(self)
        with painter:
            painter.setPen(self.palette().text().color())
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def _style_option(self) -> QStyleOptionComboBox:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        return option


class NumberSpinBox(QSpinBox):
    """A whole number from zero up. Enter gives the keys back."""

    def __init__(self, maximum: int, on_changed: Callable[[int], object], tooltip: str) -> None:
        super().__init__(maximum=maximum)
        self.setKeyboardTracking(False)
        self.setToolTip(tooltip)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.valueChanged.connect(on_changed)
        self.editingFinished.connect(self.clearFocus)

    def set_value_silently(self, value: int, maximum: int | None = None) -> None:
        """Show a value, and perhaps change the maximum, without calling `on_changed`."""
        with QSignalBlocker(self):
            if maximum is not None and maximum != self.maximum():
                self.setMaximum(maximum)
            if value != self.value():  # or what is being typed would be lost
                self.setValue(value)


class _Slider(QSlider):
    """A slider whose handle comes to the pointer at a press."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        handle_width = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength)
        position = round(event.position().x() - handle_width / 2)
        span = self.width() - handle_width
        self.setValue(
            QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), position, span)
        )
        super().mousePressEvent(event)


def slider(minimum: int, maximum: int, on_changed: Callable[[int], object]) -> QSlider:
    widget = _Slider(Qt.Orientation.Horizontal)
    widget.setRange(minimum, maximum)
    widget.setPageStep(1)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.valueChanged.connect(on_changed)
    return widget


def set_slider_value(widget: QSlider, value: int, maximum: int | None = None) -> None:
    """Move a slider, and perhaps change its maximum, without calling its `on_changed`."""
    with QSignalBlocker(widget):
        if maximum is not None:
            widget.setMaximum(maximum)
        widget.setValue(value)


def button(title: str, on_clicked: Callable[[], object]) -> QPushButton:
    widget = QPushButton(title)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda: _call_after_fields(widget, on_clicked))
    return widget


def checkbox(title: str, on_clicked: Callable[[bool], object]) -> QCheckBox:
    """A checkbox that reports its new state after the user's clicks, not after `setChecked`."""
    widget = QCheckBox(title)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda checked: _call_after_fields(widget, on_clicked, checked))
    return widget


def combo_box(on_chosen: Callable[[int], object]) -> QComboBox:
    """An empty combo box that reports the index of the item that the user chooses."""
    return _ComboBox(on_chosen)


def hbox(*widgets: QWidget | None) -> QHBoxLayout:
    """A row of widgets. None stands for a gap that stretches."""
    layout = QHBoxLayout()
    layout.setSpacing(6)
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget)
    return layout


def _call_after_fields(
    widget: QWidget, callback: Callable[..., object], *arguments: object
) -> None:
    """Apply the field of `widget`'s window that is being typed in, if any, and then call back."""
    if isinstance(widget.window().focusWidget(), QLineEdit):
        widget.window().setFocus()
    callback(*arguments)
