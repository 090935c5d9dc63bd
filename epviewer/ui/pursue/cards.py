"""The explanations: of a question, of a detection, and of the annocell under the pointer."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from epviewer.geometry import annocells
from epviewer.pursuit import narration
from epviewer.pursuit.evidence import DetectionEvidence, locate_question
from epviewer.pursuit.narration import QuestionNarration, annobit_probabilities, annoint_name
from epviewer.records.answers import AnswerSource
from epviewer.records.steps import asked_cells
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.primitives import BarRow, ColumnPainter
from epviewer.ui.pursue.patches import paint_mirror_mark, paint_patch, was_mirrored
from epviewer.ui.widgets.photo_view import PhotoPainter
from epviewer.util.text import format_count
from epviewer.workspace.pursue.snapshot import StepSnapshot

GAP = 8
MIN_ANNOINTS = 3
MAX_ANNOINTS = 8
ANNOINT_ROW_HEIGHT = 19
THUMBNAIL_SIDE = 80
MIRRORED_NOTE = "The networks saw it in a mirror."
POSITION_NAMES = np.array(
    [
        ["top left", "top", "top right"],
        ["left", "middle", "right"],
        ["bottom left", "bottom", "bottom right"],
    ]
)


def paint_card(painter: QPainter, rect: QRectF, still: StepSnapshot | None) -> primitives.Hotspots:
    """Its spots are the annocells of the runners-up, or the questions behind a detection."""
    column = ColumnPainter(painter, rect, themed=True)
    if still and still.selected_detection is not None:
        return _detection(column, still, still.selected_detection)
    if not (still and (question := still.question)):
        if still:
            column.draw_heading("Before the first question")
            column.draw_paragraph(narration.describe_start(still.step))
            column.take_row(2 * GAP)
        column.draw_heading("How to read a pursuit")
        for words in narration.GLOSSARY:
            column.draw_paragraph(words, colour=style.MUTED)
            column.take_row(GAP)
        return []
    column.draw_heading("Why it was asked", _cell_name(question.cell))
    column.draw_paragraph(question.reason_text, 3)
    spots = _runners_up(column, question)
    _answer(column, still, question)
    _effect(column, still, question)
    return spots


def _cell_name(cell: int) -> str:
    if not (level := annocells.LEVELS[cell]):
        return "level 0, the whole photo"
    down, across = (
        (np.array([annocells.ROWS[cell], annocells.COLUMNS[cell]]) + 0.5)
        * 3
        // annocells.CELLS_PER_ROW[level]
    )
    return f"level {level}, {POSITION_NAMES[int(down), int(across)]}"


def cell_address(cell: int) -> str:
    """Unlike its name, this tells a cell from its neighbours."""
    if not (level := annocells.LEVELS[cell]):
        return _cell_name(cell)
    return f"level {level}, row {annocells.ROWS[cell] + 1}, col {annocells.COLUMNS[cell] + 1}"


def _runners_up(column: ColumnPainter, question: QuestionNarration) -> primitives.Hotspots:
    if not (reasons := question.step.ranking):
        return []
    cells = [question.cell, *reasons.runners_up[question.row].tolist()]
    scores = [reasons.scores[question.row], *reasons.runner_up_scores[question.row]]
    column.draw_note(
        "Against the runners-up", "bits of entropy" if reasons.is_by_entropy else "bits expected"
    )
    bars = [
        BarRow(
            f"{place + 1}. {cell_address(cell)}" if place else "this annocell",
            score / max(*scores, 1e-9),
            column.themed_colour(
                style.MUTED if place else style.LEVEL_COLOURS[annocells.LEVELS[cell]]
            ),
            f"{score:.2f}",
        )
        for place, (cell, score) in enumerate(zip(cells, scores, strict=True))
    ]
    return list(zip(column.draw_bars(bars, 165, 36), cells, strict=True))


def _answer(column: ColumnPainter, still: StepSnapshot, question: QuestionNarration) -> None:
    step = question.step
    row = question.row
    painter = column.painter
    exposure = step.patch_inputs
    answers = step.answers
    faint = column.themed_colour(style.MUTED)
    origin = f"from {narration.ANSWER_SOURCE_NAMES[question.source]}"
    if by_networks := question.source is AnswerSource.NETWORKS:
        device = f" on {exposure.device}" if exposure else ""
        origin += f"{device}, {step.network_seconds / len(answers.cells):.2f} s"
    column.take_row(GAP)
    column.draw_heading("The answer", origin)
    least = (len(still.category_names) + 7) * primitives.LINE_HEIGHT
    side = float(
        np.clip(
            column.remaining.height() - 230,
            least - primitives.LINE_HEIGHT,
            0.55 * column.remaining.width(),
        )
    )
    side = min(side, 0.55 * column.remaining.width())
    area = column.take_row(max(side + primitives.LINE_HEIGHT, least) + 2)
    paint_patch(painter, QRectF(area.x(), area.y() + 2, side, side), still.loaded_photo, step, row)
    if exposure and by_networks:
        seen = f"seen at {exposure.input_pixels[row]} px" + ", in a mirror" * was_mirrored(
            step, row
        )
        primitives.draw_text(
            painter,
            QRectF(area.x(), area.y() + side + 2, side, primitives.LINE_HEIGHT),
            seen,
            faint,
        )

    beside = column.sub_column(area.adjusted(side + GAP, 0, 0, 0))
    colours = [faint, *map(style.category_colour, range(len(still.category_names)))]
    by_heads = by_networks and not answers.sightings  # only the dissertation's recipe has them
    beside.draw_note("Wholly inside" + " (CatNet)" * by_heads)
    shares = zip(["nothing", *still.category_names], answers.categories[row], colours, strict=True)
    beside.draw_bars(
        [BarRow(name, share, colour, f"{share:.2f}") for name, share, colour in shares], 54
    )
    beside.draw_note("How large" + " (ScaleNet)" * by_heads)
    ratios = zip(annocells.SCALE_RATIOS, answers.scales[row], strict=True)
    beside.draw_bars([BarRow(f"{r:.0%}", share, faint, f"{share:.2f}") for r, share in ratios], 54)
    if question.sightings_text:
        column.draw_paragraph(question.sightings_text, 1, size=primitives.SMALL_FONT)


def _effect(column: ColumnPainter, still: StepSnapshot, question: QuestionNarration) -> None:
    before = question.previous_step.belief
    after = question.step.belief
    cell = question.cell
    entropy = (
        before
        and after
        and f"entropy {before.entropies[cell]:.1f} → {after.entropies[cell]:.1f} bits"
    )
    column.take_row(GAP)
    column.draw_heading("What changed", entropy or "")
    column.draw_paragraph(question.describe_effect(still.detection_changes), 3)
    if before and after:
        column.draw_note("What it holds (its annoint)", "before → after")
        count = int(
            np.clip(column.remaining.height() // ANNOINT_ROW_HEIGHT, MIN_ANNOINTS, MAX_ANNOINTS)
        )
        old = before.marginals[cell]
        new = after.marginals[cell]
        text = column.themed_colour(style.TEXT)
        bars = [
            BarRow(
                annoint_name(n, still.category_names),
                new[n],
                text,
                f"{old[n]:.0%} → {new[n]:.0%}",
                old[n],
            )
            for n in np.argsort(-np.maximum(old, new), kind="stable")[:count].tolist()
            if max(old[n], new[n]) >= 0.005
        ]
        column.draw_bars(bars, 0.48 * column.remaining.width(), 88, ANNOINT_ROW_HEIGHT)


def _detection(column: ColumnPainter, still: StepSnapshot, number: int) -> primitives.Hotspots:
    found = still.step.detections
    spots = []
    column.draw_heading(
        f"{still.category_names[found.categories[number]]}, score {found.scores[number]:.2f}",
        "Esc closes",
    )
    if found.table_positions and np.isfinite(spread := 100 * found.table_positions.spreads[number]):
        x, y = 100 * found.table_positions.positions[number]
        doubt = max(spread, 1)
        column.draw_paragraph(f"At ({x:.0f}, {y:.0f}) cm on the table, give or take {doubt:.0f}.")
    elif found.table_positions:
        column.draw_paragraph("It is off the table.")
    whose = "the sighting's" if still.step.answers.sightings else "CatNet's"
    column.draw_note(f"Under each patch is {whose} score. Click one to go to it.")
    places = [locate_question(still.steps, ground.question) for ground in still.evidence]
    if any(was_mirrored(still.steps[step], row) for step, row in places):
        line = column.take_row(primitives.LINE_HEIGHT)
        mark = paint_mirror_mark(column.painter, line.topLeft())
        column.sub_column(line.adjusted(mark.width() + 4, 0, 0, 0)).draw_note(MIRRORED_NOTE)
    sides = [[g for g in still.evidence if g.is_supporting is wanted] for wanted in (True, False)]
    across = max(int(column.remaining.width() // (THUMBNAIL_SIDE + 4)), 1)
    rows = int((column.remaining.height() - 90) // (THUMBNAIL_SIDE + primitives.LINE_HEIGHT + 4))
    against = min(-(-len(sides[1]) // across), max(rows // 2, rows + (-len(sides[0]) // across)))
    for verb, grounds, most in zip(
        ("support", "oppose"), sides, (rows - against, against), strict=True
    ):
        shown = grounds[: max(most, 1) * across]
        column.take_row(GAP)
        words = f"{format_count(len(grounds), 'answer')} {verb}{'s' * (len(grounds) == 1)} it"
        column.draw_heading(words, f"the first {len(shown)}" * (len(shown) < len(grounds)))
        for first in range(0, len(shown), across):
            row = column.take_row(THUMBNAIL_SIDE + primitives.LINE_HEIGHT + 4)
            for place, ground in enumerate(shown[first : first + across]):
                square = QRectF(
                    row.x() + place * (THUMBNAIL_SIDE + 4), row.y(), THUMBNAIL_SIDE, THUMBNAIL_SIDE
                )
                _thumbnail(column, square, still, ground, number)
                spots.append((square, ground.question))
    return spots


def _thumbnail(
    column: ColumnPainter,
    square: QRectF,
    still: StepSnapshot,
    ground: DetectionEvidence,
    number: int,
) -> None:
    step, row = locate_question(still.steps, ground.question)
    box = still.frame.to_unit(still.step.detections.boxes[number])
    paint_patch(column.painter, square, still.loaded_photo, still.steps[step], row, box)
    said = f"{ground.score:.2f}" if ground.score or not still.step.answers.sightings else "missed"
    below = QRectF(square.x(), square.bottom(), THUMBNAIL_SIDE, primitives.LINE_HEIGHT)
    colour = column.themed_colour(style.HIT if ground.is_supporting else style.FALSE_ALARM)
    primitives.draw_text(column.painter, below, f"Q{ground.question + 1}: {said}", colour)


def paint_hover_card(easel: PhotoPainter, still: StepSnapshot, cell: int) -> None:
    """The annocell, and its marginals in the corner that is farthest from it."""
    painter = easel.painter
    step = still.step
    square = easel.screen_rect(annocells.BOXES[cell])
    primitives.draw_box(painter, square, style.LEVEL_COLOURS[annocells.LEVELS[cell]], 2, True)
    height = primitives.LINE_HEIGHT * (2 + (len(still.category_names) + 6) * bool(step.belief)) + 14
    card = QRectF(4, 4, 236, height)
    if square.center().x() < easel.size.width() / 2:
        card.moveRight(easel.size.width() - 4)
    if square.center().y() < easel.size.height() / 2:
        card.moveBottom(easel.size.height() - 4)
    painter.fillRect(card, style.translucent(style.BACKGROUND, 0.92))
    column = ColumnPainter(painter, card.adjusted(8, 4, -8, -4))
    asked = np.flatnonzero(asked_cells(still.steps) == cell)
    column.draw_heading(_cell_name(cell).capitalize())
    if belief := step.belief:
        worth = (
            f"to gain: {step.diagnostics.information[cell]:.2f}"
            if step.diagnostics and not asked.size
            else ""
        )
        column.draw_note(f"Entropy {belief.entropies[cell]:.2f} bits", worth)
        column.draw_note("The chance that it holds a whole")
        own = zip(still.category_names, annobit_probabilities(belief)[cell], strict=True)
        column.draw_bars(
            [BarRow(n, p, style.category_colour(c), f"{p:.0%}") for c, (n, p) in enumerate(own)],
            60,
            36,
        )
        column.draw_note("The likeliest annoints")
        joint = belief.marginals[cell]
        likeliest = np.argsort(-joint, kind="stable")[:3].tolist()
        column.draw_bars(
            [
                BarRow(
                    annoint_name(n, still.category_names), joint[n], style.TEXT, f"{joint[n]:.0%}"
                )
                for n in likeliest
            ],
            140,
            36,
        )
    column.draw_note(
        f"Question {asked[0] + 1}. E overrules it"
        if asked.size
        else "Q asks it, E lets you answer it"
    )
