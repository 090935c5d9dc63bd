"""The buttons that unfold from a draft's name: one click rejects the draft, or relabels it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QFontMetrics, QPainter

from epviewer.records.labels import Shape
from epviewer.ui import style
from epviewer.ui.label.name_tags import NameTag
from epviewer.ui.painting import primitives
from epviewer.workspace.label import shape_edits
from epviewer.workspace.project.editor import ProjectEditor

REJECT_TEXT = "Reject"
MAX_LABEL_COUNT = 10  # the first of the list, which also have digits
HEIGHT = 20  # pixels
PADDING = 12  # both sides together
REACH = 4  # pixels round a tag and its buttons, within which the pointer keeps them unfolded


@dataclass(frozen=True)
class TagButton:
    text: str
    colour: str
    rect: QRectF
    run: Callable[[], None]


class TagButtons:
    """The buttons of the one tag that the pointer is on, in a column under it or over it."""

    def __init__(self, editor: ProjectEditor) -> None:
        self.tag: NameTag | None = None
        self.buttons: list[TagButton] = []
        self._editor = editor
        self._pointer = QPointF()

    def fold(self) -> None:
        self.tag = None
        self.buttons = []

    def follow_pointer(
        self, position: QPointF, tags: Sequence[NameTag], screen: QRectF, metrics: QFontMetrics
    ) -> None:
        """Unfold the draft's tag that is at a position, unless the pointer is still on the last."""
        self._pointer = position
        if self.tag in tags and self.tag:
            rects = [self.tag.rect, *(button.rect for button in self.buttons)]
            if any(is_near(rect, position) for rect in rects):
                return
        self.fold()
        for tag in tags:
            shape = tag.path.shape
            if shape.draft and not shape.locked and tag.rect.contains(position):
                self.tag = tag
                self.buttons = self._buttons_of(tag, screen, metrics)

    def draft_named_at(self, position: QPointF) -> Shape | None:
        return self.tag.path.shape if self.tag and self.tag.rect.contains(position) else None

    def press(self, position: QPointF) -> bool:
        """Run the button at a position, and return whether there is one."""
        for button in self.buttons:
            if button.rect.contains(position):
                self.fold()
                button.run()
                return True
        return False

    def paint(self, painter: QPainter) -> None:
        primitives.set_font(painter, primitives.SMALL_FONT)
        for button in self.buttons:
            is_hovered = button.rect.contains(self._pointer)
            painter.fillRect(button.rect, QColor(style.TEXT if is_hovered else style.PANEL))
            edge = QRectF(button.rect)
            edge.setWidth(REACH)
            painter.fillRect(edge, QColor(button.colour))
            painter.setPen(QColor(style.PANEL if is_hovered else style.TEXT))
            text_rect = button.rect.adjusted(PADDING - REACH, 0, 0, 0)
            painter.drawText(text_rect, primitives.ALIGN_LEFT, button.text)

    def _buttons_of(self, tag: NameTag, screen: QRectF, metrics: QFontMetrics) -> list[TagButton]:
        editor = self._editor
        draft = tag.path.shape
        rows = [(REJECT_TEXT, style.INVALID, partial(shape_edits.reject_draft, editor, draft))]
        for label in editor.labels[:MAX_LABEL_COUNT]:
            if label.name != draft.label:
                relabel = partial(shape_edits.relabel, editor, [draft], label.name)
                rows.append((label.name, label.colour, relabel))
        width = max(metrics.horizontalAdvance(text) for text, _, _ in rows) + PADDING
        left = max(min(tag.rect.left(), screen.right() - width), screen.left())
        # They unfold away from the shape, which the user is looking at, if there is space.
        height = HEIGHT * len(rows)
        fits_above = tag.rect.top() - height >= screen.top()
        fits_below = tag.rect.bottom() + height <= screen.bottom()
        goes_up = fits_above and (tag.is_above_shape or not fits_below)
        buttons = []
        for row, (text, colour, run) in enumerate(rows):
            top = (
                tag.rect.top() - HEIGHT * (row + 1) if goes_up else tag.rect.bottom() + HEIGHT * row
            )
            buttons.append(TagButton(text, colour, QRectF(left, top, width, HEIGHT), run))
        return buttons


def is_near(rect: QRectF, position: QPointF) -> bool:
    return rect.adjusted(-REACH, -REACH, REACH, REACH).contains(position)
