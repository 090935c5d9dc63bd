"""The explanations: of a question, of a detection, and of the annocell under the pointer."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from epviewer.geometry import annocells
from epviewer.pursuit import narration
from epviewer.pursuit.grounds import Ground, place_of
from epviewer.pursuit.narration import Question, annoint_name, chances
from epviewer.scene.answers import Teller
from epviewer.scene.steps import asked_in
from epviewer.scene.words import counted
from epviewer.ui import ink, style
from epviewer.ui.ink import Bar, Column
from epviewer.ui.pursue.patches import paint_mirror_mark, paint_patch, seen_mirrored
from epviewer.ui.stage import Easel
from epviewer.workspace.still import Still

GAP = 8
LEAST_ANNOINTS, MOST_ANNOINTS, ANNOINT_ROW = 3, 8, 19
THUMBNAIL = 80
MIRRORED = "The networks saw it in a mirror."
PLACES = np.array(
    [
        ["top left", "top", "top right"],
        ["left", "middle", "right"],
        ["bottom left", "bottom", "bottom right"],
    ]
)


def paint_card(painter: QPainter, rect: QRectF, still: Still | None) -> ink.Spots:
    """Its spots are the annocells of the runners-up, or the questions behind a detection."""
    column = Column(painter, rect, themed=True)
    if still and still.selected is not None:
        return _detection(column, still, still.selected)
    if not (still and (question := still.question)):
        if still:
            column.heading("Before the first question")
            column.paragraph(narration.opening(still.step))
            column.take(2 * GAP)
        column.heading("How to read a pursuit")
        for words in narration.GLOSSARY:
            column.paragraph(words, colour=style.FAINT)
            column.take(GAP)
        return []
    column.heading("Why it was asked", _cell_name(question.cell))
    column.paragraph(question.why, 3)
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
        // annocells.PER_ROW[level]
    )
    return f"level {level}, {PLACES[int(down), int(across)]}"


def cell_address(cell: int) -> str:
    """Unlike its name, this tells a cell from its neighbours."""
    if not (level := annocells.LEVELS[cell]):
        return _cell_name(cell)
    return f"level {level}, row {annocells.ROWS[cell] + 1}, col {annocells.COLUMNS[cell] + 1}"


def _runners_up(column: Column, question: Question) -> ink.Spots:
    if not (reasons := question.step.reasons):
        return []
    cells = [question.cell, *reasons.rivals[question.row].tolist()]
    scores = [reasons.scores[question.row], *reasons.rival_scores[question.row]]
    column.note(
        "Against the runners-up", "bits of entropy" if reasons.by_entropy else "bits expected"
    )
    bars = [
        Bar(
            f"{place + 1}. {cell_address(cell)}" if place else "this annocell",
            score / max(*scores, 1e-9),
            column.colour(style.FAINT if place else style.LEVELS[annocells.LEVELS[cell]]),
            f"{score:.2f}",
        )
        for place, (cell, score) in enumerate(zip(cells, scores, strict=True))
    ]
    return list(zip(column.bars(bars, 165, 36), cells, strict=True))


def _answer(column: Column, still: Still, question: Question) -> None:
    step, row, painter = question.step, question.row, column.painter
    exposure, answers, faint = step.exposure, step.answers, column.colour(style.FAINT)
    origin = f"from {narration.TELLERS[question.teller]}"
    if by_networks := question.teller is Teller.NETWORKS:
        device = f" on {exposure.device}" if exposure else ""
        origin += f"{device}, {step.network_seconds / len(answers.cells):.2f} s"
    column.take(GAP)
    column.heading("The answer", origin)
    least = (len(still.names) + 7) * ink.LINE
    side = float(np.clip(column.room.height() - 230, least - ink.LINE, 0.55 * column.room.width()))
    side = min(side, 0.55 * column.room.width())
    area = column.take(max(side + ink.LINE, least) + 2)
    paint_patch(painter, QRectF(area.x(), area.y() + 2, side, side), still.picture, step, row)
    if exposure and by_networks:
        seen = f"seen at {exposure.pixels[row]} px" + ", in a mirror" * seen_mirrored(step, row)
        ink.write(painter, QRectF(area.x(), area.y() + side + 2, side, ink.LINE), seen, faint)

    beside = column.within(area.adjusted(side + GAP, 0, 0, 0))
    colours = [faint, *map(style.category_colour, range(len(still.names)))]
    by_heads = by_networks and not answers.sightings  # only the dissertation's recipe has them
    beside.note("Wholly inside" + " (CatNet)" * by_heads)
    shares = zip(["nothing", *still.names], answers.categories[row], colours, strict=True)
    beside.bars([Bar(name, share, colour, f"{share:.2f}") for name, share, colour in shares], 54)
    beside.note("How large" + " (ScaleNet)" * by_heads)
    ratios = zip(annocells.SCALE_RATIOS, answers.scales[row], strict=True)
    beside.bars([Bar(f"{r:.0%}", share, faint, f"{share:.2f}") for r, share in ratios], 54)
    if question.sighted:
        column.paragraph(question.sighted, 1, size=ink.SMALL)


def _effect(column: Column, still: Still, question: Question) -> None:
    before, after, cell = question.before.belief, question.step.belief, question.cell
    entropy = (
        before
        and after
        and f"entropy {before.entropies[cell]:.1f} → {after.entropies[cell]:.1f} bits"
    )
    column.take(GAP)
    column.heading("What changed", entropy or "")
    column.paragraph(question.effect(still.changes), 3)
    if before and after:
        column.note("What it holds (its annoint)", "before → after")
        count = int(np.clip(column.room.height() // ANNOINT_ROW, LEAST_ANNOINTS, MOST_ANNOINTS))
        old, new = before.marginals[cell], after.marginals[cell]
        text = column.colour(style.TEXT)
        bars = [
            Bar(annoint_name(n, still.names), new[n], text, f"{old[n]:.0%} → {new[n]:.0%}", old[n])
            for n in np.argsort(-np.maximum(old, new), kind="stable")[:count].tolist()
            if max(old[n], new[n]) >= 0.005
        ]
        column.bars(bars, 0.48 * column.room.width(), 88, ANNOINT_ROW)


def _detection(column: Column, still: Still, number: int) -> ink.Spots:
    found, spots = still.step.detections, []
    column.heading(
        f"{still.names[found.categories[number]]}, score {found.scores[number]:.2f}", "Esc closes"
    )
    if found.places and np.isfinite(spread := 100 * found.places.spreads[number]):
        x, y = 100 * found.places.positions[number]
        doubt = max(spread, 1)
        column.paragraph(f"At ({x:.0f}, {y:.0f}) cm on the table, give or take {doubt:.0f}.")
    elif found.places:
        column.paragraph("It is off the table.")
    whose = "the sighting's" if still.step.answers.sightings else "CatNet's"
    column.note(f"Under each patch is {whose} score. Click one to go to it.")
    places = [place_of(still.steps, ground.question) for ground in still.grounds]
    if any(seen_mirrored(still.steps[step], row) for step, row in places):
        line = column.take(ink.LINE)
        mark = paint_mirror_mark(column.painter, line.topLeft())
        column.within(line.adjusted(mark.width() + 4, 0, 0, 0)).note(MIRRORED)
    sides = [[g for g in still.grounds if g.supports is wanted] for wanted in (True, False)]
    across = max(int(column.room.width() // (THUMBNAIL + 4)), 1)
    rows = int((column.room.height() - 90) // (THUMBNAIL + ink.LINE + 4))
    against = min(-(-len(sides[1]) // across), max(rows // 2, rows + (-len(sides[0]) // across)))
    for verb, grounds, most in zip(
        ("support", "oppose"), sides, (rows - against, against), strict=True
    ):
        shown = grounds[: max(most, 1) * across]
        column.take(GAP)
        words = f"{counted(len(grounds), 'answer')} {verb}{'s' * (len(grounds) == 1)} it"
        column.heading(words, f"the first {len(shown)}" * (len(shown) < len(grounds)))
        for first in range(0, len(shown), across):
            row = column.take(THUMBNAIL + ink.LINE + 4)
            for place, ground in enumerate(shown[first : first + across]):
                square = QRectF(row.x() + place * (THUMBNAIL + 4), row.y(), THUMBNAIL, THUMBNAIL)
                _thumbnail(column, square, still, ground, number)
                spots.append((square, ground.question))
    return spots


def _thumbnail(column: Column, square: QRectF, still: Still, ground: Ground, number: int) -> None:
    step, row = place_of(still.steps, ground.question)
    box = still.frame.to_unit(still.step.detections.boxes[number])
    paint_patch(column.painter, square, still.picture, still.steps[step], row, box)
    said = f"{ground.score:.2f}" if ground.score or not still.step.answers.sightings else "missed"
    below = QRectF(square.x(), square.bottom(), THUMBNAIL, ink.LINE)
    colour = column.colour(style.HIT if ground.supports else style.FALSE_ALARM)
    ink.write(column.painter, below, f"Q{ground.question + 1}: {said}", colour)


def paint_pointed(easel: Easel, still: Still, cell: int) -> None:
    """The annocell, and its marginals in the corner that is farthest from it."""
    painter, step, square = easel.painter, still.step, easel.rect(annocells.BOXES[cell])
    ink.frame(painter, square, style.LEVELS[annocells.LEVELS[cell]], 2, True)
    height = ink.LINE * (2 + (len(still.names) + 6) * bool(step.belief)) + 14
    card = QRectF(4, 4, 236, height)
    if square.center().x() < easel.size.width() / 2:
        card.moveRight(easel.size.width() - 4)
    if square.center().y() < easel.size.height() / 2:
        card.moveBottom(easel.size.height() - 4)
    painter.fillRect(card, style.translucent(style.BACKGROUND, 0.92))
    column, asked = (
        Column(painter, card.adjusted(8, 4, -8, -4)),
        np.flatnonzero(asked_in(still.steps) == cell),
    )
    column.heading(_cell_name(cell).capitalize())
    if belief := step.belief:
        worth = (
            f"to gain: {step.insight.information[cell]:.2f}"
            if step.insight and not asked.size
            else ""
        )
        column.note(f"Entropy {belief.entropies[cell]:.2f} bits", worth)
        column.note("The chance that it holds a whole")
        own = zip(still.names, chances(belief)[cell], strict=True)
        column.bars(
            [Bar(n, p, style.category_colour(c), f"{p:.0%}") for c, (n, p) in enumerate(own)],
            60,
            36,
        )
        column.note("The likeliest annoints")
        joint = belief.marginals[cell]
        likeliest = np.argsort(-joint, kind="stable")[:3].tolist()
        column.bars(
            [
                Bar(annoint_name(n, still.names), joint[n], style.TEXT, f"{joint[n]:.0%}")
                for n in likeliest
            ],
            140,
            36,
        )
    column.note(
        f"Question {asked[0] + 1}. E overrules it"
        if asked.size
        else "Q asks it, E lets you answer it"
    )
