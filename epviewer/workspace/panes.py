"""What a pane of the Compare view can show, and how its detections are judged."""

from dataclasses import dataclass
from enum import Enum

from epviewer.evaluation.scorecard import Scorecard
from epviewer.pursuit.settings import METHOD_NAMES, Method
from epviewer.scene.detections import THRESHOLD, Detections
from epviewer.scene.outside import Results
from epviewer.workspace.runs import Run

LEAST_PANES, MOST_PANES = 2, 4


class Fixed(Enum):
    UNAIDED = "CNN only, same questions"
    LABELS = "The labels"


Source = Method | Fixed | Run | Results
FIRST_SOURCES: tuple[Source, ...] = Fixed.UNAIDED, Method.EP, Fixed.LABELS, Method.RANDOM


class Caption(Enum):
    SCORE = "Name and score"
    RANK = "Rank"
    SCALE = "Scale"
    BOTH = "Rank and scale"
    NONE = "No captions"


@dataclass(frozen=True)
class Pane:
    source: Source
    step: int | None = None  # None for the last


@dataclass(frozen=True)
class Judging:
    threshold: float = THRESHOLD
    hidden: frozenset[str] = frozenset()  # categories
    measure: str = "box"
    by_outcome: bool = True  # the colours, where there are labels
    caption: Caption = Caption.SCORE
    pair: tuple[int, int] = (0, 1)  # the panes whose disagreements are listed


@dataclass(frozen=True, eq=False)
class Content:
    """Of a pane."""

    found: Detections | None
    note: str = ""
    card: Scorecard | None = None


def title_of(source: Source) -> str:
    match source:
        case Method():
            return METHOD_NAMES[source]
        case Fixed():
            return source.value
        case Run():
            return source.listed
    return source.path.name
