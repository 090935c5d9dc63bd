"""The card beside the photo. It explains the selected detection, or else the current question."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from epviewer.pursuit import narration
from epviewer.ui import style
from epviewer.ui.painting.primitives import ColumnPainter, Hotspots
from epviewer.ui.pursue.detection_card import paint_detection_card
from epviewer.ui.pursue.question_card import paint_question_card
from epviewer.workspace.pursue.snapshot import StepSnapshot

GAP = 8  # pixels


def paint_card(painter: QPainter, rect: QRectF, snapshot: StepSnapshot | None) -> Hotspots:
    """Paint the card that suits the snapshot, and return its hotspots.

    On a question's card those stand for annocells, and on a detection's for questions.
    """
    column = ColumnPainter(painter, rect, themed=True)
    if snapshot and snapshot.selection:
        return paint_detection_card(column, snapshot, snapshot.selection)
    if snapshot and snapshot.question:
        return paint_question_card(column, snapshot, snapshot.question)
    _paint_introduction(column, snapshot)
    return []


def _paint_introduction(column: ColumnPainter, snapshot: StepSnapshot | None) -> None:
    if snapshot:
        column.draw_heading("Before the first question")
        column.draw_paragraph(narration.describe_start(snapshot.step))
        column.take_row(2 * GAP)
    column.draw_heading("How to read a pursuit")
    for paragraph in narration.GLOSSARY:
        column.draw_paragraph(paragraph, colour=style.MUTED)
        column.take_row(GAP)
