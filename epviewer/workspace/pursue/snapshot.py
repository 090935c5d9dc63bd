"""One step of a run with all that is needed to draw it, in the window or in a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property

from epviewer.geometry.frame import Frame
from epviewer.pursuit import narration
from epviewer.pursuit.evidence import DetectionEvidence, collect_evidence
from epviewer.pursuit.narration import QuestionNarration
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.differences import DetectionDifference, diff_detections
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.steps import SampledScene, Step
from epviewer.workspace.background.photo_loader import LoadedPhoto


class OverlayLayer(Enum):
    """From the bottom up."""

    HEATMAP = "Map"
    CAMERAS = "Cameras"
    TABLE = "Table outline"
    SCENES = "Sampled scenes"
    CELLS = "Annocells"
    LABELS = "Labels"
    DETECTIONS = "Detections"


class HeatmapQuantity(Enum):
    ENTROPY = "Entropy"
    INFORMATION = "Information"


class SceneDisplayMode(Enum):
    ONE = "One at a time"
    CLOUD = "As a cloud"
    ANIMATED = "Animated"


@dataclass(frozen=True)
class DisplayOptions:
    layers: frozenset[OverlayLayer] = frozenset(
        {OverlayLayer.HEATMAP, OverlayLayer.TABLE, OverlayLayer.CELLS, OverlayLayer.DETECTIONS}
    )
    opacities: Mapping[OverlayLayer, float] = field(
        default_factory=lambda: dict.fromkeys(OverlayLayer, 1.0) | {OverlayLayer.HEATMAP: 0.65}
    )
    quantity: HeatmapQuantity | int = (
        HeatmapQuantity.ENTROPY
    )  # a number stands for that category's chance
    level: int | None = None  # of the map; None combines them
    scenes: SceneDisplayMode = SceneDisplayMode.ONE
    scene: int = 0
    threshold: float = SCORE_THRESHOLD


@dataclass(frozen=True)
class StepSnapshot:
    loaded_photo: LoadedPhoto
    steps: Sequence[Step]  # up to the one on show
    category_names: Sequence[str]
    settings: PursuitSettings
    display_options: DisplayOptions = field(default_factory=DisplayOptions)
    example: GroundTruth | None = None
    question_row: int = 0  # of the question that is explained
    selected_detection: int | None = None  # a detection

    def with_steps(self, steps: Sequence[Step]) -> "StepSnapshot":
        """Another step of the run."""
        return replace(self, steps=[*steps], question_row=0, selected_detection=None)

    @property
    def frame(self) -> Frame:
        return self.loaded_photo.photo.frame

    @property
    def step(self) -> Step:
        return self.steps[-1]

    @property
    def position_text(self) -> str:
        open_ended = self.settings.method is PursuitMethod.EP and self.settings.questions is None
        return narration.describe_progress(self.step, open_ended)

    @property
    def scene(self) -> SampledScene | None:
        belief = self.step.belief
        return belief.scenes[self.display_options.scene % len(belief.scenes)] if belief else None

    @cached_property
    def questions(self) -> list[QuestionNarration]:
        return narration.narrate_questions(self.steps, self.settings.method, self.category_names)

    @property
    def question(self) -> QuestionNarration | None:
        return self.questions[self.question_row] if self.questions else None

    @cached_property
    def detection_changes(self) -> list[DetectionDifference]:
        """What this step did to the detections."""
        return diff_detections(
            self.steps[-2:][0].detections, self.step.detections, self.display_options.threshold
        )

    @cached_property
    def evidence(self) -> list[DetectionEvidence]:
        return (
            []
            if self.selected_detection is None
            else collect_evidence(self.steps, self.selected_detection, self.frame)
        )
