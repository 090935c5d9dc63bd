"""What a pane of the Compare view can show, and how its detections are judged."""

from dataclasses import dataclass
from enum import Enum

from epviewer.evaluation.scorecard import PhotoScorecard
from epviewer.pursuit.settings import METHOD_NAMES, PursuitMethod
from epviewer.records.detections import SCORE_THRESHOLD, Detections
from epviewer.records.external_results import ExternalResults
from epviewer.workspace.pursue.runs import PursuitRun

MIN_PANES = 2
MAX_PANES = 4


class BuiltinSource(Enum):
    NETWORKS_ONLY = "CNN only, same questions"
    LABELS = "The labels"


PaneSource = PursuitMethod | BuiltinSource | PursuitRun | ExternalResults
DEFAULT_SOURCES: tuple[PaneSource, ...] = (
    BuiltinSource.NETWORKS_ONLY,
    PursuitMethod.EP,
    BuiltinSource.LABELS,
    PursuitMethod.RANDOM,
)


class CaptionMode(Enum):
    SCORE = "Name and score"
    RANK = "Rank"
    SCALE = "Scale"
    RANK_AND_SCALE = "Rank and scale"
    NONE = "No captions"


@dataclass(frozen=True)
class PaneSpec:
    source: PaneSource
    step: int | None = None  # None for the last


@dataclass(frozen=True)
class CompareOptions:
    threshold: float = SCORE_THRESHOLD
    hidden: frozenset[str] = frozenset()  # categories
    measure: str = "box"
    by_outcome: bool = True  # the colours, where there are labels
    caption: CaptionMode = CaptionMode.SCORE
    pair: tuple[int, int] = (0, 1)  # the panes whose disagreements are listed


@dataclass(frozen=True, eq=False)
class PaneContent:
    """Of a pane."""

    detections: Detections | None
    note: str = ""
    scorecard: PhotoScorecard | None = None


def source_title(source: PaneSource) -> str:
    match source:
        case PursuitMethod():
            return METHOD_NAMES[source]
        case BuiltinSource():
            return source.value
        case PursuitRun():
            return source.display_title
    return source.path.name
