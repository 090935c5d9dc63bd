"""The card over the photo that tells what is believed of the annocell under the pointer."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, QSize

from epviewer.geometry import annocells
from epviewer.pursuit.narration import annoint_name
from epviewer.records.steps import Belief, asked_cells
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.primitives import BarRow, ColumnPainter
from epviewer.ui.pursue.cell_names import cell_name
from epviewer.ui.widgets.photo_view import PhotoPainter
from epviewer.workspace.pursue.snapshot import StepSnapshot

WIDTH = 236  # pixels
MARGIN = 4  # pixels from the widget's edges
ANNOINT_COUNT = 3


def paint_hover_card(photo_painter: PhotoPainter, snapshot: StepSnapshot, cell: int) -> None:
    """Outline an annocell, and paint its card in the corner that is farthest from it."""
    painter = photo_painter.painter
    step = snapshot.step
    cell_rect = photo_painter.screen_rect(annocells.BOXES[cell])
    colour = style.LEVEL_COLOURS[annocells.LEVELS[cell]]
    primitives.draw_box(painter, cell_rect, colour, 2)

    line_count = 2  # the heading and the last note
    if step.belief:
        line_count += 3 + len(snapshot.category_names) + ANNOINT_COUNT  # three notes, and the bars
    card = _card_rect(photo_painter.size, cell_rect, line_count)
    painter.fillRect(card, style.translucent(style.BACKGROUND, 0.92))
    column = ColumnPainter(painter, card.adjusted(8, 4, -8, -4))
    column.draw_heading(cell_name(cell).capitalize())
    question_indices = np.flatnonzero(asked_cells(snapshot.steps) == cell)
    was_asked = question_indices.size > 0
    if step.belief:
        gain_text = ""
        if step.diagnostics and not was_asked:
            gain_text = f"to gain: {step.diagnostics.information[cell]:.2f}"
        column.draw_note(f"Entropy {step.belief.entropies[cell]:.2f} bits", gain_text)
        _paint_annobits(column, step.belief, cell, snapshot.category_names)
        _paint_annoints(column, step.belief, cell, snapshot.category_names)
    if was_asked:
        column.draw_note(f"Question {question_indices[0] + 1}. E overrules it")
    else:
        column.draw_note("Q asks it, E lets you answer it")


def _card_rect(widget_size: QSize, cell_rect: QRectF, line_count: int) -> QRectF:
    card = QRectF(MARGIN, MARGIN, WIDTH, primitives.LINE_HEIGHT * line_count + 14)
    if cell_rect.center().x() < widget_size.width() / 2:
        card.moveRight(widget_size.width() - MARGIN)
    if cell_rect.center().y() < widget_size.height() / 2:
        card.moveBottom(widget_size.height() - MARGIN)
    return card


def _paint_annobits(column: ColumnPainter, belief: Belief, cell: int, names: Sequence[str]) -> None:
    probabilities = belief.chances[cell]
    bars = [
        BarRow(name, probability, style.category_colour(category), f"{probability:.0%}")
        for category, (name, probability) in enumerate(zip(names, probabilities, strict=True))
    ]
    column.draw_note("The chance that it holds a whole")
    column.draw_bars(bars, 60, 36)


def _paint_annoints(column: ColumnPainter, belief: Belief, cell: int, names: Sequence[str]) -> None:
    probabilities = belief.marginals[cell]
    bars = []
    for annoint in np.argsort(-probabilities, kind="stable")[:ANNOINT_COUNT].tolist():
        name = annoint_name(annoint, names)
        probability = probabilities[annoint]
        bars.append(BarRow(name, probability, style.TEXT, f"{probability:.0%}"))
    column.draw_note("The likeliest annoints")
    column.draw_bars(bars, 140, 36)
