"""What a pane of the Compare view can show, and how its detections are judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from epviewer.evaluation.scorecard import PhotoScorecard
from epviewer.geometry.arrays import Bools, Floats
from epviewer.pursuit.settings import METHOD_NAMES, PursuitMethod
from epviewer.records.detections import SCORE_THRESHOLD, Detections
from epviewer.records.external_results import ExternalResults, findable_categories, remap_categories
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.labels import Label
from epviewer.util.text import format_count
from epviewer.workspace.compare.networks_alone import NetworkSource
from epviewer.workspace.pursue.runs import PursuitRun

MIN_PANES = 2
MAX_PANES = 4


class BuiltinSource(Enum):
    """The sources of detections that are neither a method, a run nor a file."""

    NETWORKS_ONLY = "CNN only, same questions"
    LABELS = "The labels"


PaneSource = PursuitMethod | BuiltinSource | NetworkSource | PursuitRun | ExternalResults
DEFAULT_SOURCES: tuple[PaneSource, ...] = (
    BuiltinSource.NETWORKS_ONLY,
    PursuitMethod.EP,
    BuiltinSource.LABELS,
    PursuitMethod.RANDOM,
)


class CaptionMode(Enum):
    """What is written beside each detection."""

    SCORE = "Name and score"
    RANK = "Rank"
    SCALE = "Scale"
    RANK_AND_SCALE = "Rank and scale"
    NONE = "No captions"


@dataclass(frozen=True)
class PaneSpec:
    """What the user has chosen for a pane."""

    source: PaneSource
    step: int | None = None  # None for the last


@dataclass(frozen=True)
class CompareOptions:
    """The user's choices that hold for all panes."""

    threshold: float = SCORE_THRESHOLD
    hidden: frozenset[str] = frozenset()  # the names of the categories that are left out
    measure: str = "box"  # by which detections are matched to labels
    by_outcome: bool = True  # whether colours tell hits from false alarms, where there are labels
    caption: CaptionMode = CaptionMode.SCORE
    pair: tuple[int, int] = (0, 1)  # the panes whose disagreements are listed


@dataclass(frozen=True, eq=False)
class ObjectFocus:
    """A place that the user has come to Compare to look at."""

    photo: str
    box: Floats  # in its pixels


@dataclass(frozen=True, eq=False)
class PaneContent:
    """What a pane draws for the current photo."""

    detections: Detections | None
    note: str = ""  # beside the title, or in place of the detections
    scorecard: PhotoScorecard | None = None
    can_find: Bools | None = None  # by category, whether its source has it; None for all


def source_title(source: PaneSource) -> str:
    match source:
        case PursuitMethod():
            return METHOD_NAMES[source]
        case BuiltinSource():
            return source.value
        case NetworkSource():
            return f"{source.short_name} alone, whole photo"
        case PursuitRun():
            return source.display_title
    return source.path.name


def labels_content(ground_truth: GroundTruth | None) -> PaneContent:
    """A photo's labelled objects, as detections with a score of 1."""
    if not ground_truth:
        return PaneContent(None, "This photo has no labels")
    unit_boxes, categories = ground_truth.certain_objects
    scores = np.ones(len(unit_boxes))
    return PaneContent(Detections(ground_truth.frame.to_pixels(unit_boxes), categories, scores))


def run_content(
    pane: PaneSpec, run: PursuitRun | None, categories: Sequence[Label], is_stopped: bool
) -> PaneContent:
    """A run's detections in these categories, at the pane's step or as far as it has got."""
    state = "stopped" if is_stopped else "working"
    if not (run and run.steps):
        return PaneContent(None, state.capitalize())
    step = run.steps[-1 if pane.step is None else min(pane.step, len(run.steps) - 1)]
    note = format_count(step.question_count, "question")
    if not run.is_finished and (pane.step is None or pane.step > step.number):
        note += " so far" if run.saved_run else f" so far, {state}"
    if run.setup.options and pane.source is not run:  # a method's title does not tell
        note += f", {run.setup.options.title}"
    if run.saved_run:
        note += f", saved with model {run.saved_run.model}"
    if pane.source is not BuiltinSource.NETWORKS_ONLY:
        detections = step.detections
    elif step.diagnostics:
        detections = step.diagnostics.context_free_detections
    else:
        return PaneContent(None, "This run was saved without them; start a new run in Pursue")
    return PaneContent(
        detections=remap_categories(detections, run.category_names, categories),
        note=note,
        can_find=findable_categories(run.category_names, categories),
    )
