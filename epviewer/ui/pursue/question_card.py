"""The card of a question: why it was asked, what the answer was, and what that changed."""

import numpy as np
from PySide6.QtCore import QRectF

from epviewer.geometry import annocells
from epviewer.pursuit.narration import annoint_name
from epviewer.pursuit.question_narration import ANSWER_SOURCE_NAMES, QuestionNarration
from epviewer.records.answers import AnswerSource
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.primitives import LINE_HEIGHT, BarRow, ColumnPainter, Hotspots
from epviewer.ui.pursue.cell_names import cell_address, cell_name
from epviewer.ui.pursue.patches import paint_patch, was_mirrored
from epviewer.workspace.pursue.snapshot import StepSnapshot

GAP = 8  # pixels, like the other heights and widths
EFFECT_HEIGHT = 230  # what the patch leaves for the section below it
MAX_PATCH_FRACTION = 0.55  # of the card's width
ANSWER_NAME_WIDTH = 54
ANNOINT_ROW_HEIGHT = 19
MIN_ANNOINTS = 3
MAX_ANNOINTS = 8
MIN_ANNOINT_PROBABILITY = 0.005  # less would be written as 0%
SURELY_EMPTY = 0.995  # a proportion of "nothing" that would be written as 1.00


def paint_question_card(
    column: ColumnPainter, snapshot: StepSnapshot, question: QuestionNarration
) -> Hotspots:
    """Paint the card. Each hotspot is a bar of the ranking, and stands for its annocell."""
    column.draw_heading("Why it was asked", cell_name(question.cell))
    column.draw_paragraph(question.reason_text, 3)
    hotspots = _paint_runners_up(column, question)
    column.take_row(GAP)
    _paint_answer(column, snapshot, question)
    column.take_row(GAP)
    _paint_effect(column, snapshot, question)
    return hotspots


def _paint_runners_up(column: ColumnPainter, question: QuestionNarration) -> Hotspots:
    ranking = question.step.ranking
    if not ranking:
        return []
    others = ranking.runners_up[question.row].tolist()
    cells = [question.cell, *others]
    scores = [ranking.scores[question.row], *ranking.runner_up_scores[question.row]]
    max_score = max(*scores, 1e-9)
    unit = "bits of entropy" if ranking.is_by_entropy else "bits expected"
    # They have no ranks, since a user's or a policy's annocell may be worth less than they are.
    column.draw_note("Against the best not asked", unit)
    names = ["this annocell", *map(cell_address, others)]
    colours = [style.LEVEL_COLOURS[annocells.LEVELS[question.cell]]] + [style.MUTED] * len(others)
    bars = [
        BarRow(name, score / max_score, column.themed_colour(colour), f"{score:.2f}")
        for name, score, colour in zip(names, scores, colours, strict=True)
    ]
    return list(zip(column.draw_bars(bars, 165, 36), cells, strict=True))


def _paint_answer(
    column: ColumnPainter, snapshot: StepSnapshot, question: QuestionNarration
) -> None:
    """The patch, with the answer's probabilities beside it."""
    step = question.step
    column.draw_heading("The answer", _describe_source(question))

    # A line for each category, for "nothing" and for the four scales, and two for their titles.
    bars_height = (len(snapshot.category_names) + 7) * LINE_HEIGHT
    side = max(column.remaining.height() - EFFECT_HEIGHT, bars_height - LINE_HEIGHT)
    side = min(side, MAX_PATCH_FRACTION * column.remaining.width())
    area = column.take_row(max(side + LINE_HEIGHT, bars_height) + 2)
    square = QRectF(area.x(), area.y() + 2, side, side)
    paint_patch(column.painter, square, snapshot.loaded_photo, step, question.row)
    if step.patch_inputs and question.source is AnswerSource.NETWORKS:
        # Each network then resizes the patch as suits it.
        caption = f"cut at {step.patch_inputs.input_pixels[question.row]} px"
        if was_mirrored(step, question.row):
            caption += ", in a mirror"
        below = QRectF(area.x(), area.y() + side + 2, side, LINE_HEIGHT)
        primitives.draw_text(column.painter, below, caption, column.themed_colour(style.MUTED))

    beside = column.sub_column(area.adjusted(side + GAP, 0, 0, 0))
    _paint_answer_bars(beside, snapshot, question)
    if question.sightings_text:
        column.draw_paragraph(question.sightings_text, 1, size=primitives.SMALL_FONT)


def _describe_source(question: QuestionNarration) -> str:
    """Who answered, and for the networks also where and how fast."""
    step = question.step
    text = f"from {ANSWER_SOURCE_NAMES[question.source]}"
    if question.source is not AnswerSource.NETWORKS:
        return text
    if step.patch_inputs:
        text += f" on {step.patch_inputs.device}"
    seconds = (step.network_seconds - step.segmenter_seconds) / len(step.answers.cells)
    return f"{text}, {seconds:.2f} s"


def _paint_answer_bars(
    column: ColumnPainter, snapshot: StepSnapshot, question: QuestionNarration
) -> None:
    answers = question.step.answers
    muted = column.themed_colour(style.MUTED)
    # Detectors give sightings. Networks that give none are the patch heads, CatNet and ScaleNet.
    by_patch_heads = question.source is AnswerSource.NETWORKS and not answers.sightings

    names = ["nothing", *snapshot.category_names]
    colours = [muted, *map(style.category_colour, range(len(snapshot.category_names)))]
    categories = zip(names, answers.categories[question.row], colours, strict=True)
    category_bars = [
        BarRow(name, probability, colour, f"{probability:.2f}")
        for name, probability, colour in categories
    ]
    column.draw_note("Wholly inside (CatNet)" if by_patch_heads else "Wholly inside")
    column.draw_bars(category_bars, ANSWER_NAME_WIDTH)

    if answers.categories[question.row, 0] > SURELY_EMPTY:
        return  # there is nothing to have a size
    scales = zip(annocells.SCALE_RATIOS, answers.scales[question.row], strict=True)
    scale_bars = [
        BarRow(f"{ratio:.0%}", probability, muted, f"{probability:.2f}")
        for ratio, probability in scales
    ]
    column.draw_note("How large (ScaleNet)" if by_patch_heads else "How large")
    column.draw_bars(scale_bars, ANSWER_NAME_WIDTH)


def _paint_effect(
    column: ColumnPainter, snapshot: StepSnapshot, question: QuestionNarration
) -> None:
    """What the answer did to the detections, and to the annocell's likeliest annoints."""
    before = question.previous_step.belief
    after = question.step.belief
    cell = question.cell
    entropy_text = ""
    if before and after:
        entropy_text = f"entropy {before.entropies[cell]:.1f} → {after.entropies[cell]:.1f} bits"
    column.draw_heading("What changed", entropy_text)
    column.draw_paragraph(question.describe_effect(snapshot.display_options.threshold), 3)
    if not (before and after):
        return

    column.draw_note("What it holds (its annoint)", "before → after")
    rows_that_fit = int(column.remaining.height() // ANNOINT_ROW_HEIGHT)
    count = min(max(rows_that_fit, MIN_ANNOINTS), MAX_ANNOINTS)
    old = before.marginals[cell]
    new = after.marginals[cell]
    likeliest = np.argsort(-np.maximum(old, new), kind="stable")[:count].tolist()
    bars = [
        BarRow(
            name=annoint_name(annoint, snapshot.category_names),
            fraction=new[annoint],
            colour=column.themed_colour(style.TEXT),
            value_text=f"{old[annoint]:.0%} → {new[annoint]:.0%}",
            previous_fraction=old[annoint],
        )
        for annoint in likeliest
        if max(old[annoint], new[annoint]) >= MIN_ANNOINT_PROBABILITY
    ]
    column.draw_bars(bars, 0.48 * column.remaining.width(), 88, ANNOINT_ROW_HEIGHT)
