"""The card of an object: how its odds add up, and the patches that support it or do not."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor

from epviewer.geometry.arrays import Floats
from epviewer.pursuit.evidence import DetectionEvidence, Verdict, locate_question
from epviewer.pursuit.object_narration import ObjectNarration, OddsRow
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.primitives import ALIGN_RIGHT, LINE_HEIGHT, ColumnPainter, Hotspots
from epviewer.ui.pursue.patches import paint_mirror_mark, paint_patch, was_mirrored
from epviewer.util.text import format_against, format_count
from epviewer.workspace.pursue.snapshot import StepSnapshot

GAP = 6  # pixels, like the other heights and widths
THUMBNAIL_SIDE = 66
THUMBNAIL_PITCH = THUMBNAIL_SIDE + 4
THUMBNAIL_ROW_HEIGHT = THUMBNAIL_SIDE + LINE_HEIGHT + 2  # with the score below it
HEADINGS_HEIGHT = 2 * (GAP + LINE_HEIGHT + 4)  # of the two groups
TERM_TEXT_SHARE = 0.56  # of the card's width
NUMBER_WIDTH = 38
FULL_BAR_LOG_ODDS = 4
MIRRORED_NOTE = "marks a patch that was seen in a mirror"
VERDICT_TEXTS = {Verdict.MISSED: "missed", Verdict.TAKEN: "rival's"}


def paint_detection_card(
    column: ColumnPainter, snapshot: StepSnapshot, selection: ObjectNarration
) -> Hotspots:
    """Paint the card. Each hotspot is a thumbnail, and stands for its question's index."""
    column.draw_heading(selection.title, "Esc closes")
    history_text = selection.describe_history(snapshot.display_options.threshold)
    column.draw_paragraph(f"{history_text} {selection.position_text}", 2)
    _paint_odds(column, selection)
    _paint_mirror_note(column, snapshot, selection)

    supporting = [evidence for evidence in selection.evidence if evidence.is_supporting]
    others = [evidence for evidence in selection.evidence if not evidence.is_supporting]
    per_row = _thumbnails_per_row(column)
    supporting_rows, other_rows = _share_rows(
        int((column.remaining.height() - HEADINGS_HEIGHT) // THUMBNAIL_ROW_HEIGHT),
        supporting_need=math.ceil(len(supporting) / per_row),
        opposing_need=math.ceil(len(others) / per_row),
    )
    unit_box = snapshot.frame.to_unit(selection.history.record.boxes[0])
    verb = "supports" if len(supporting) == 1 else "support"
    heading = f"{format_count(len(supporting), 'answer')} {verb} it"
    hotspots = _paint_group(column, snapshot, unit_box, heading, supporting, supporting_rows)
    if others:
        heading = f"{len(others)} {'does' if len(others) == 1 else 'do'} not"
        hotspots += _paint_group(column, snapshot, unit_box, heading, others, other_rows)
    return hotspots


def _paint_odds(column: ColumnPainter, selection: ObjectNarration) -> None:
    rows = selection.odds_rows
    if not rows:
        column.draw_note("This run does not record how its scores add up.")
        return
    column.draw_heading("How its odds add up", "log odds, score so far")
    for row in rows:
        _paint_odds_row(column, row, is_last=row is rows[-1])
    if selection.networks_text:
        column.take_row(GAP)
        column.draw_paragraph(selection.networks_text, size=primitives.SMALL_FONT)


def _paint_odds_row(column: ColumnPainter, row: OddsRow, is_last: bool) -> None:
    """Its words, a bar to the left or right of a middle line, its value, and the score so far."""
    painter = column.painter
    line = column.take_row(LINE_HEIGHT)
    text_colour = column.themed_colour(style.TEXT)
    faint = column.themed_colour(style.MUTED)
    text_width = TERM_TEXT_SHARE * line.width()
    text_rect = QRectF(line.x(), line.y(), text_width - GAP, LINE_HEIGHT)
    primitives.draw_text(painter, text_rect, row.text, text_colour)

    track = line.adjusted(text_width, 3, -2 * NUMBER_WIDTH, -3)
    painter.fillRect(track, QColor(column.themed_colour(style.PANEL)))
    length = max(min(row.log_odds / FULL_BAR_LOG_ODDS, 1), -1) * track.width() / 2
    bar = QRectF(track.center().x(), track.y(), length, track.height()).normalized()
    colour = style.HIT if row.log_odds > 0 else style.FALSE_ALARM
    painter.fillRect(bar, QColor(column.themed_colour(colour)))

    value = f"{row.log_odds:+.2f}" if round(row.log_odds, 2) else "0"
    value_rect = line.adjusted(0, 0, -NUMBER_WIDTH + 2, 0)
    primitives.draw_text(painter, value_rect, value, text_colour, ALIGN_RIGHT)
    score_colour = text_colour if is_last else faint
    primitives.draw_text(painter, line, f"{row.score:.2f}", score_colour, ALIGN_RIGHT, bold=is_last)


def _paint_mirror_note(
    column: ColumnPainter, snapshot: StepSnapshot, selection: ObjectNarration
) -> None:
    """Explain the mark on a mirrored patch, if there is such a patch."""
    places = [locate_question(snapshot.steps, item.question) for item in selection.evidence]
    if any(was_mirrored(snapshot.steps[step_number], row) for step_number, row in places):
        line = column.take_row(LINE_HEIGHT)
        mark = paint_mirror_mark(column.painter, line.topLeft())
        column.sub_column(line.adjusted(mark.width() + 4, 0, 0, 0)).draw_note(MIRRORED_NOTE)


def _thumbnails_per_row(column: ColumnPainter) -> int:
    return max(int(column.remaining.width() // THUMBNAIL_PITCH), 1)


def _share_rows(rows: int, supporting_need: int, opposing_need: int) -> tuple[int, int]:
    """The rows for each group, one at least. Each may take half, and what the other leaves."""
    opposing_rows = min(opposing_need, max(rows // 2, rows - supporting_need))
    return max(rows - opposing_rows, 1), max(opposing_rows, 1)


def _paint_group(
    column: ColumnPainter,
    snapshot: StepSnapshot,
    unit_box: Floats,
    heading: str,
    group: Sequence[DetectionEvidence],
    max_rows: int,
) -> Hotspots:
    per_row = _thumbnails_per_row(column)
    shown = group[: max_rows * per_row]
    column.take_row(GAP)
    column.draw_heading(heading, f"the first {len(shown)}" if len(shown) < len(group) else "")
    hotspots = []
    for start in range(0, len(shown), per_row):
        row = column.take_row(THUMBNAIL_ROW_HEIGHT)
        for index, evidence in enumerate(shown[start : start + per_row]):
            left = row.x() + index * THUMBNAIL_PITCH
            square = QRectF(left, row.y(), THUMBNAIL_SIDE, THUMBNAIL_SIDE)
            _paint_thumbnail(column, square, snapshot, evidence, unit_box)
            hotspots.append((square, evidence.question))
    return hotspots


def _paint_thumbnail(
    column: ColumnPainter,
    square: QRectF,
    snapshot: StepSnapshot,
    evidence: DetectionEvidence,
    unit_box: Floats,
) -> None:
    step_index, row = locate_question(snapshot.steps, evidence.question)
    step = snapshot.steps[step_index]
    paint_patch(column.painter, square, snapshot.loaded_photo, step, row, unit_box)
    score_text = VERDICT_TEXTS.get(
        evidence.verdict, format_against(evidence.score, SCORE_THRESHOLD)
    )
    below = QRectF(square.x(), square.bottom(), THUMBNAIL_PITCH, LINE_HEIGHT)
    colour = column.themed_colour(style.HIT if evidence.is_supporting else style.FALSE_ALARM)
    primitives.draw_text(column.painter, below, f"Q{evidence.question + 1} {score_text}", colour)
