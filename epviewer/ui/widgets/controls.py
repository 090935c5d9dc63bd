"""Small widgets that leave the keyboard to the window's commands."""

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
    """Enter applies what was typed, Esc drops it, and either gives the keys back."""

    def __init__(
        self,
        placeholder: str,
        apply: Callable[[str], object] | None = None,
        on_leaving: bool = True,
    ) -> None:
        super().__init__(placeholderText=placeholder)
        self._apply = apply
        self._shown = ""
        (self.editingFinished if on_leaving else self.returnPressed).connect(self._finished)

    def set_stored_text(self, text: str) -> None:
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


class ValueComboBox(_Choice):
    """A choice among values, each with its words. Only the user's choices are reported."""

    def __init__(self, chosen: Callable[[Any], object], tip: str = "", least: int = 4) -> None:
        """It is at least `least` letters wide."""
        super().__init__()
        self._offered: list[tuple[str, Any]] = []
        _wire(self, lambda index: chosen(self._offered[index][1]))
        self.setMinimumContentsLength(least)
        self.setMaxVisibleItems(24)
        self.setToolTip(tip)

    def set_options(
        self, values: Mapping[str, Any] | Sequence[tuple[str, Any]], current: Any
    ) -> None:
        offered = list(values.items() if isinstance(values, Mapping) else values)
        if offered != self._offered:
            self._offered = offered
            self.clear()
            self.addItems([words for words, _ in offered])
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)
        if not self.view().isVisible():
            self.setCurrentIndex(next((n for n, (_, v) in enumerate(offered) if v == current), -1))

    @property
    def elided_text(self) -> str:
        """Words that do not fit lose their closing remark in brackets, and then their end."""
        self.initStyleOption(option := QStyleOptionComboBox())
        parts = QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(*parts, self).width() - 2
        words = self.currentText()
        metrics = self.fontMetrics()
        if metrics.horizontalAdvance(words) > room and words.endswith(")"):
            words = words.rsplit(" (", 1)[0]
        return metrics.elidedText(words, Qt.TextElideMode.ElideRight, room)

    def paintEvent(self, event: QPaintEvent) -> None:
        self.initStyleOption(option := QStyleOptionComboBox())
        option.currentText = self.elided_text
        with (painter := QStylePainter(self)):
            painter.setPen(self.palette().text().color())
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class NumberSpinBox(QSpinBox):
    """From zero up. Only the user's changes are reported, and Enter gives the keys back."""

    def __init__(self, most: int, changed: Callable[[int], object], tip: str) -> None:
        super().__init__(maximum=most)
        self.setKeyboardTracking(False)
        self.setToolTip(tip)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.valueChanged.connect(changed)
        self.editingFinished.connect(self.clearFocus)

    def set_value_silently(self, value: int, most: int | None = None) -> None:
        with QSignalBlocker(self):
            if most not in (None, self.maximum()):
                self.setMaximum(most)
            if value != self.value():  # or what is being typed would be lost
                self.setValue(value)


class _Slider(QSlider):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """The handle comes to the pointer."""
        room = self.width()
        handle = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength)
        at = round(event.position().x() - handle / 2)
        self.setValue(
            QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), at, room - handle)
        )
        super().mousePressEvent(event)


def slider(least: int, most: int, changed: Callable[[int], object]) -> QSlider:
    widget = _Slider(Qt.Orientation.Horizontal)
    widget.setRange(least, most)
    widget.setPageStep(1)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.valueChanged.connect(changed)
    return widget


def set_slider_value(widget: QSlider, value: int, most: int | None = None) -> None:
    with QSignalBlocker(widget):
        widget.setMaximum(widget.maximum() if most is None else most)
        widget.setValue(value)


def button(title: str, clicked: Callable[[], object]) -> QPushButton:
    widget = QPushButton(title)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda: _after_fields(widget, clicked))
    return widget


def checkbox(title: str, clicked: Callable[[bool], object]) -> QCheckBox:
    """Only the user's clicks are reported, not `setChecked`."""
    widget = QCheckBox(title)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda on: _after_fields(widget, lambda: clicked(on)))
    return widget


def combo_box(chosen: Callable[[int], object]) -> QComboBox:
    return _wire(_Choice(), chosen)


def _wire(widget: QComboBox, chosen: Callable[[int], object]) -> QComboBox:
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.activated.connect(lambda index: _after_fields(widget, lambda: chosen(index)))
    return widget


def hbox(*widgets: QWidget | None) -> QHBoxLayout:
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
