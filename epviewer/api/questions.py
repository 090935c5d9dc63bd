"""A step's questions and their answers, as the Python interface gives them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from epviewer.api.coordinates import Box, to_box
from epviewer.geometry import annocells
from epviewer.geometry.frame import Frame
from epviewer.records import steps
from epviewer.records.answers import Answers, AnswerSource

TABLE_NAME = "table"  # sightings list it after the last category
NOTHING = "nothing"


@dataclass(frozen=True)
class Sighting:
    """A box that a network drew in a patch."""

    category: str  # or "table"
    box: Box
    score: float
    cut: bool  # by an edge of the patch, so that the object may go on beyond it


@dataclass(frozen=True)
class Answer:
    """What was said of one annocell."""

    source: str  # "networks", "user" or "labels"
    # Proportions of what lies wholly inside, by category and for "nothing". They sum to 1.
    holds: Mapping[str, float] = field(hash=False)
    scales: tuple[float, ...]  # proportions, for objects of 10%, 35%, 65% and 100% of its side
    sightings: tuple[Sighting, ...]  # the dissertation's networks give none


@dataclass(frozen=True)
class Question:
    """An annocell that a step asked about."""

    box: Box  # a square, which may reach into the padding beyond the photo
    level: int  # its side is the photo's longer side over 2 ** level
    expected_bits: float | None  # None unless it was chosen by that
    number: int  # in the whole run, from 1
    annocell: int  # its row in a step's arrays
    asked_by: str  # "method", "policy" or "user"
    answer: Answer = field(repr=False)


def to_public_questions(
    step: steps.Step, frame: Frame, category_names: Sequence[str]
) -> Iterator[Question]:
    information = step.expected_information
    cells = step.answers.cells.tolist()
    asked_by = "policy" if step.policy_name else "method"
    for row, cell in enumerate(cells):
        yield Question(
            box=to_box(frame.to_pixels(annocells.BOXES[cell])),
            level=int(annocells.LEVELS[cell]),
            expected_bits=None if information is None else float(information[row]),
            number=step.question_count - len(cells) + row + 1,
            annocell=cell,
            asked_by="user" if step.is_user_chosen else asked_by,
            answer=_to_public_answer(step.answers.select_row(row), frame, category_names),
        )


def _to_public_answer(answer: Answers, frame: Frame, category_names: Sequence[str]) -> Answer:
    return Answer(
        source=AnswerSource(answer.sources[0]).name.lower(),
        holds=dict(zip([NOTHING, *category_names], answer.categories[0].tolist(), strict=True)),
        scales=tuple(answer.scales[0].tolist()),
        sightings=tuple(_to_public_sightings(answer, frame, [*category_names, TABLE_NAME])),
    )


def _to_public_sightings(answer: Answers, frame: Frame, names: Sequence[str]) -> Iterator[Sighting]:
    sightings = answer.sightings
    if not sightings:
        return
    for row, category in enumerate(sightings.categories.tolist()):
        yield Sighting(
            category=names[category],
            box=to_box(frame.to_pixels(sightings.boxes[row])),
            score=float(sightings.scores[row]),
            cut=bool(sightings.is_truncated[row]),
        )
