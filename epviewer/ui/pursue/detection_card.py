"""The card of a detection: where it stands, and the patches that support or oppose it."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF

from epviewer.geometry.arrays import Floats
from epviewer.pursuit.evidence import DetectionEvidence, locate_question
from epviewer.records.detections import Detections
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.primitives import LINE_HEIGHT, ColumnPainter, Hotspots
from epviewer.ui.pursue.patches import paint_mirror_mark, paint_patch, was_mirrored
from epviewer.util.text import format_count
from epviewer.workspace.pursue.snapshot import StepSnapshot

GAP = 8  # pixels, like the other heights and widths
THUMBNAIL_SIDE = 80
THUMBNAIL_PITCH = THUMBNAIL_SIDE + 4
THUMBNAIL_ROW_HEIGHT = THUMBNAIL_PITCH + LINE_HEIGHT  # with the score below it
HEADINGS_HEIGHT = 90  # kept free for the two groups' headings
MIRRORED_NOTE = "The networks saw it in a mirror."


def paint_detection_card(column: ColumnPainter, snapshot: StepSnapshot, detection: int) -> Hotspots:
    """Paint the card. Each hotspot is a thumbnail, and stands for its question's index."""
    detections = snapshot.step.detections
    name = snapshot.category_names[detections.categories[detection]]
    column.draw_heading(f"{name}, score {detections.scores[detection]:.2f}", "Esc closes")
    if position_text := _describe_position(detections, detection):
        column.draw_paragraph(position_text)
    whose = "the sighting's" if snapshot.step.answers.sightings else "CatNet's"
    column.draw_note(f"Under each patch is {whose} score. Click one to go to it.")
    if _has_mirrored_evidence(snapshot):
        line = column.take_row(LINE_HEIGHT)
        mark = paint_mirror_mark(column.painter, line.topLeft())
        column.sub_column(line.adjusted(mark.width() + 4, 0, 0, 0)).draw_note(MIRRORED_NOTE)

    supporting = [evidence for evidence in snapshot.evidence if evidence.is_supporting]
    opposing = [evidence for evidence in snapshot.evidence if not evidence.is_supporting]
    per_row = _thumbnails_per_row(column)
    supporting_rows, opposing_rows = _share_rows(
        int((column.remaining.height() - HEADINGS_HEIGHT) // THUMBNAIL_ROW_HEIGHT),
        supporting_need=math.ceil(len(supporting) / per_row),
        opposing_need=math.ceil(len(opposing) / per_row),
    )
    unit_box = snapshot.frame.to_unit(detections.boxes[detection])
    hotspots = _paint_group(column, snapshot, unit_box, "support", supporting, supporting_rows)
    hotspots += _paint_group(column, snapshot, unit_box, "oppose", opposing, opposing_rows)
    return hotspots


def _describe_position(detections: Detections, detection: int) -> str:
    """Where a detection stands on the table, or nothing if the run has no table."""
    if not detections.table_positions:
        return ""
    spread = 100 * detections.table_positions.spreads[detection]  # centimetres, like x and y
    if not np.isfinite(spread):
        return "It is off the table."
    x, y = 100 * detections.table_positions.positions[detection]
    return f"At ({x:.0f}, {y:.0f}) cm on the table, give or take {max(spread, 1):.0f}."


def _has_mirrored_evidence(snapshot: StepSnapshot) -> bool:
    for evidence in snapshot.evidence:
        step_index, row = locate_question(snapshot.steps, evidence.question)
        if was_mirrored(snapshot.steps[step_index], row):
            return True
    return False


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
    verb: str,
    group: Sequence[DetectionEvidence],
    max_rows: int,
) -> Hotspots:
    per_row = _thumbnails_per_row(column)
    shown = group[: max_rows * per_row]
    if len(group) == 1:
        verb += "s"
    column.take_row(GAP)
    column.draw_heading(
        f"{format_count(len(group), 'answer')} {verb} it",
        f"the first {len(shown)}" if len(shown) < len(group) else "",
    )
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
    was_missed = snapshot.step.answers.sightings and not evidence.score
    score_text = "missed" if was_missed else f"{evidence.score:.2f}"
    below = QRectF(square.x(), square.bottom(), THUMBNAIL_SIDE, LINE_HEIGHT)
    colour = column.themed_colour(style.HIT if evidence.is_supporting else style.FALSE_ALARM)
    primitives.draw_text(column.painter, below, f"Q{evidence.question + 1}: {score_text}", colour)
