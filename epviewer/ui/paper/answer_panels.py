"""The networks' outputs: each question's patch, with its sightings and its proportions."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import QColor

from epviewer.geometry import annocells
from epviewer.pursuit.question_narration import QuestionNarration
from epviewer.records.answers import AnswerSource
from epviewer.records.paper import FigureOptions
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.page_painter import PagePainter
from epviewer.ui.painting.primitives import BarRow, LegendEntry
from epviewer.ui.paper.sheet import Ink, Panel, SheetContent
from epviewer.ui.pursue.patches import paint_patch, was_mirrored
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.pursue.snapshot import StepSnapshot

READABLE_WIDTH = 135  # page units, like the other sizes
BAR_HEIGHT = 13
BARS_GAP = 3  # above them
NAME_WIDTH = 50
VALUE_WIDTH = 28
PLAIN_BAR_COLOUR = "#8a8f98"
SOURCE_NOTES = {
    AnswerSource.NETWORKS: "",
    AnswerSource.USER: ", by the user",
    AnswerSource.LABELS: ", by the labels",
}


def answers_sheet(snapshots: Sequence[StepSnapshot], _options: FigureOptions) -> SheetContent:
    """A panel for each question of these steps."""
    questions = [question for snapshot in snapshots for question in snapshot.questions]
    loaded_photo = snapshots[0].loaded_photo
    panels = [
        Panel(_title(question), partial(_paint_answer, loaded_photo, question))
        for question in questions
    ]
    if questions[0].step.answers.sightings:
        notes = ["Boxes: sightings, the surer the bolder.", "Bars: each category's best score."]
    else:
        notes = ["Bars: what lies wholly inside (CatNet),", "and its size in the patch (ScaleNet)."]
    if any(was_mirrored(question.step, question.row) for question in questions):
        notes.append("Two triangles: seen in a mirror.")
    return SheetContent(
        panels=panels,
        legend=[[LegendEntry(note) for note in notes]],
        aspect=1,
        extra_height=BARS_GAP + BAR_HEIGHT * len(_bars(questions[0])),
        readable_width=READABLE_WIDTH,
    )


def _title(question: QuestionNarration) -> str:
    level = annocells.LEVELS[question.cell]
    return f"Q{question.number}: level {level}{SOURCE_NOTES[question.source]}"


def _bars(question: QuestionNarration) -> list[BarRow]:
    """A detector's best score for each category, or the patch heads' proportions."""
    answer = question.step.answers.select_row(question.row)
    names = list(question.category_names)
    colours = [style.category_colour(category) for category in range(len(names))]
    if sightings := answer.sightings:
        values = [
            sightings.scores[sightings.categories == category].max(initial=0)
            for category in range(len(names))
        ]
    else:
        scale_names = [f"{ratio:.0%}" for ratio in annocells.SCALE_RATIOS]
        names = ["nothing", *names, *scale_names]
        colours = [PLAIN_BAR_COLOUR, *colours, *(PLAIN_BAR_COLOUR for _ in scale_names)]
        values = [*answer.categories[0], *answer.scales[0]]
    return [
        BarRow(name=name, fraction=float(value), colour=colour, value_text=f"{value:.2f}")
        for name, value, colour in zip(names, values, colours, strict=True)
    ]


def _paint_answer(
    loaded_photo: LoadedPhoto,
    question: QuestionNarration,
    painter: PagePainter,
    size: QSizeF,
    ink: Ink,
) -> None:
    side = size.width()
    square = QRectF(0, 0, side, side)
    own_pixels = annocells.SIDES[question.cell] * loaded_photo.photo.frame.long_side
    with painter.limiting_pixel_ratio(own_pixels / side):  # enlarging would only swell the file
        paint_patch(painter, square, loaded_photo, question.step, question.row, padding=ink.faint)
    for index, bar in enumerate(_bars(question)):
        row = QRectF(0, side + BARS_GAP + index * BAR_HEIGHT, side, BAR_HEIGHT)
        primitives.draw_text(painter, row.adjusted(0, 0, NAME_WIDTH - side, 0), bar.name, ink.text)
        primitives.draw_text(painter, row, bar.value_text, ink.text, primitives.ALIGN_RIGHT)
        track = row.adjusted(NAME_WIDTH, 2, -VALUE_WIDTH, -2)
        if track.width() > 0:
            painter.fillRect(track, QColor(ink.faint))
            track.setWidth(bar.fraction * track.width())
            painter.fillRect(track, QColor(bar.colour))
