"""One step of a run with all that is needed to draw it, in the window or in a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property

from epviewer.geometry.frame import Frame
from epviewer.pursuit import narration
from epviewer.pursuit.evidence import DetectionEvidence, collect_evidence
from epviewer.pursuit.narration import QuestionNarration
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.settings import METHOD_NAMES, PursuitMethod, PursuitSettings, Recipe
from epviewer.records.detections import SCORE_THRESHOLD, Detections
from epviewer.records.differences import DetectionDifference, diff_detections
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from epviewer.records.steps import SampledScene, Step
from epviewer.records.table import DetectedTable
from epviewer.util.text import format_count
from epviewer.workspace.background.photo_loader import LoadedPhoto


class OverlayLayer(Enum):
    """What can be drawn over the photo, from the bottom up, with its title."""

    HEATMAP = "Map"
    CAMERAS = "Cameras"
    GRID = "10 cm grid"
    TABLE = "Table top"
    SCENES = "Sampled scenes"
    CELLS = "Annocells"
    LABELS = "Labels"
    DETECTIONS = "Detections"


DEFAULT_LAYERS = frozenset(
    {
        OverlayLayer.HEATMAP,
        OverlayLayer.GRID,
        OverlayLayer.TABLE,
        OverlayLayer.CELLS,
        OverlayLayer.DETECTIONS,
    }
)


class HeatmapQuantity(Enum):
    """What the heatmap shows of each annocell."""

    ENTROPY = "Entropy"
    INFORMATION = "Information"


class SceneDisplayMode(Enum):
    """How the sampled scenes are drawn."""

    ONE = "One at a time"
    CLOUD = "As a cloud"
    ANIMATED = "Animated"


@dataclass(frozen=True)
class DisplayOptions:
    """The user's choices of how a step is drawn."""

    layers: frozenset[OverlayLayer] = DEFAULT_LAYERS
    opacities: Mapping[OverlayLayer, float] = field(
        default_factory=lambda: dict.fromkeys(OverlayLayer, 1.0) | {OverlayLayer.HEATMAP: 0.55}
    )
    quantity: HeatmapQuantity | int = HeatmapQuantity.ENTROPY  # or a category, for its probability
    level: int | None = None  # of the heatmap's annocells; None combines them
    scenes: SceneDisplayMode = SceneDisplayMode.ONE
    scene: int = 0  # the index of the sampled scene, which wraps round
    threshold: float = SCORE_THRESHOLD  # the lowest score of a detection that is shown


@dataclass(frozen=True)
class StepSnapshot:
    """The shown step, the steps that led to it, and what the user has picked out in it."""

    loaded_photo: LoadedPhoto
    steps: Sequence[Step]  # up to the shown one
    category_names: Sequence[str]
    settings: PursuitSettings
    display_options: DisplayOptions = field(default_factory=DisplayOptions)
    example: GroundTruth | None = None
    question_row: int = 0  # of the question that is explained
    selected_detection: int | None = None  # its index among the step's detections

    def with_steps(self, steps: Sequence[Step]) -> "StepSnapshot":
        """The snapshot of another step of the run, with nothing picked out."""
        return replace(self, steps=[*steps], question_row=0, selected_detection=None)

    @property
    def frame(self) -> Frame:
        return self.loaded_photo.photo.frame

    @property
    def step(self) -> Step:
        return self.steps[-1]

    @property
    def position_text(self) -> str:
        """How far the run has got at this step, as text."""
        open_ended = self.settings.method is PursuitMethod.EP and self.settings.questions is None
        return narration.describe_progress(self.step, open_ended)

    @property
    def scene(self) -> SampledScene | None:
        """The sampled scene that is shown. There is none without a scene model or a table."""
        scenes = self.step.belief.scenes if self.step.belief else ()
        return scenes[self.display_options.scene % len(scenes)] if scenes else None

    @property
    def table(self) -> DetectedTable | None:
        return self.step.belief.table if self.step.belief else None

    @cached_property
    def shown_detections(self) -> Detections:
        """Those that reach the threshold."""
        return self.step.detections.above_threshold(self.display_options.threshold)

    @cached_property
    def questions(self) -> list[QuestionNarration]:
        """A narration of each of this step's questions."""
        return narration.narrate_questions(self.steps, self.settings.method, self.category_names)

    @property
    def question(self) -> QuestionNarration | None:
        """The narration of the question that is explained."""
        return self.questions[self.question_row] if self.questions else None

    @cached_property
    def detection_changes(self) -> list[DetectionDifference]:
        """What this step did to the detections."""
        previous = self.steps[-2] if len(self.steps) > 1 else self.step
        return diff_detections(
            previous.detections, self.step.detections, self.display_options.threshold
        )

    @cached_property
    def evidence(self) -> list[DetectionEvidence]:
        """What the answers so far say about the selected detection."""
        if self.selected_detection is None:
            return []
        return collect_evidence(self.steps, self.selected_detection, self.frame)


def run_title(
    recipe: Recipe, settings: PursuitSettings, options: DetectorOptions = NO_OPTIONS
) -> str:
    """The name of a run's method, and those of its settings that differ from the defaults."""
    parts = [METHOD_NAMES[settings.method]]
    if recipe is not DEFAULT_RECIPE:
        parts.append(f"{recipe} recipe")
    if options:
        parts.append(options.title)
    if settings.rule and settings.method is PursuitMethod.EP:
        parts.append(f"by {settings.rule}")
    if settings.prior:
        parts.append(f"{settings.prior} prior")
    if settings.questions:
        parts.append(format_count(settings.questions, "question"))
    if settings.boxes_only:
        parts.append("boxes only")
    if settings.seed:
        parts.append(f"seed {settings.seed}")
    return ", ".join(parts)
