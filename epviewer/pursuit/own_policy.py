"""A question policy that a user has written: checking what it returns, and running it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from reprlib import repr as short_repr

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Ints
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import Photo
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.interactive import InteractivePursuit, Intervention, PhotoContext
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.answers import Answerer
from epviewer.records.steps import Step, asked_cells
from epviewer.util.errors import UserError


class BadQuestionError(UserError, ValueError):
    """What a policy or a program chose is not an annocell that can be asked about."""


@dataclass(frozen=True)
class OwnPolicy:
    """A user's function that chooses the questions, in place of a `QuestionRule`."""

    name: str
    # Given the photo and the steps so far, it returns an annocell's number, or several.
    choose: Callable[[Photo, Sequence[Step]], object]

    def next_intervention(self, photo: Photo, steps: Sequence[Step]) -> Intervention:
        """The step that the policy wants next. Questions beyond the budget are dropped."""
        choice = self.choose(photo, steps)
        latest = steps[-1]
        subject = f"after step {latest.number}, the policy {self.name} returned"
        cells = check_questions(choice, steps, photo.frame, subject)
        remaining = latest.budget - latest.question_count
        return Intervention(policy_cells=cells[:remaining], policy_name=self.name)


def pursue_by_policy(
    detector: RecipeDetector,
    photo: Photo,
    answerer: Answerer,
    settings: PursuitSettings,
    policy: OwnPolicy,
) -> Iterator[Step]:
    """Every step of a pursuit whose questions the policy chooses, until its budget is spent."""
    photo_context = PhotoContext(detector, photo, create_answerer=lambda: answerer)
    pursuit = InteractivePursuit(photo_context, settings, None)
    steps = [pursuit.latest_step()]
    yield steps[0]
    while not steps[-1].is_last:
        steps.append(pursuit.advance(policy.next_intervention(photo, steps)))
        yield steps[-1]


def check_questions(choice: object, steps: Sequence[Step], frame: Frame, subject: str) -> Ints:
    """The annocells of a `choice` of one or more, if all can be asked about after these steps.

    If not, it raises a `BadQuestionError` whose message begins with `subject`.
    """
    cells = _as_whole_numbers(choice)
    if not cells:
        shown = " ".join(short_repr(choice).split())
        raise BadQuestionError(f"{subject} {shown}, and not an annocell's number or a list of them")
    asked = asked_cells(steps).tolist()
    shows_photo = annocells.overlaps_photo(frame)
    for position, cell in enumerate(cells):
        if not 0 <= cell < annocells.CELL_COUNT:
            problem = f"but they are numbered from 0 to {annocells.CELL_COUNT - 1}"
        elif cell in asked:
            problem = f"which was question {asked.index(cell) + 1} already"
        elif cell in cells[:position]:
            problem = "twice"
        elif not shows_photo[cell]:
            problem = "which shows none of the photo"
        else:
            continue
        raise BadQuestionError(f"{subject} annocell {cell}, {problem}; see step.askable")
    return np.array(cells)


def _as_whole_numbers(choice: object) -> list[int]:
    """The numbers of one integer, or of a flat list of them. Anything else has none."""
    try:
        numbers = np.atleast_1d(np.asarray(choice))
    except (ValueError, TypeError):
        return []
    if numbers.ndim != 1 or not np.issubdtype(numbers.dtype, np.integer):
        return []
    return [int(number) for number in numbers]
