"""One step of a run with all that is needed to draw it, in the window or in a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property

from epviewer.geometry.frame import Frame
from epviewer.pursuit import narration
from epviewer.pursuit.changes import ObjectChange, find_lost_objects, trace_object
from epviewer.pursuit.object_narration import ObjectNarration
from epviewer.pursuit.question_narration import QuestionNarration, narrate_questions
from epviewer.pursuit.settings import (
    PursuitMethod,
    PursuitSettings,
    QuestionRule,
    Recipe,
)
from epviewer.records.detections import SCORE_THRESHOLD, Detections
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.steps import SampledScene, Step
from epviewer.records.table import DetectedTable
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
    LOST = "Lost objects"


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

    INFORMATION = "Information"
    ENTROPY = "Entropy"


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
    # A category stands for its probability, and None for what the run's questions maximise.
    quantity: HeatmapQuantity | int | None = None
    level: int | None = None  # of the heatmap's annocells; None combines them
    scenes: SceneDisplayMode = SceneDisplayMode.ONE
    scene: int = 0  # the index of the sampled scene, which wraps round
    threshold: float = SCORE_THRESHOLD  # the lowest score of a detection that is shown
    marks_changes: bool = True  # whether what the step added and removed is marked


@dataclass(frozen=True)
class StepSnapshot:
    """The shown step, the steps that led to it, and what the user has picked out in it."""

    loaded_photo: LoadedPhoto
    steps: Sequence[Step]  # up to the shown one
    category_names: Sequence[str]
    settings: PursuitSettings
    display_options: DisplayOptions = field(default_factory=DisplayOptions)
    ground_truth: GroundTruth | None = None
    question_row: int = 0  # of the question that is explained
    selected_identity: int | None = None  # of the object that is explained
    network_names: Sequence[str] = ()

    def with_steps(self, steps: Sequence[Step]) -> "StepSnapshot":
        """The snapshot of another step of the run, with nothing picked out."""
        return replace(self, steps=[*steps], question_row=0, selected_identity=None)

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
    def maximised_quantity(self) -> HeatmapQuantity:
        """What the run's rule maximises, if the steps record that, and otherwise entropy."""
        rule = self.settings.resolve_rule(Recipe.from_answers(self.step.answers))
        if rule is QuestionRule.INFORMATION and self.step.diagnostics:
            return HeatmapQuantity.INFORMATION
        return HeatmapQuantity.ENTROPY

    @property
    def quantity(self) -> HeatmapQuantity | int:
        """What the map shows."""
        chosen = self.display_options.quantity
        is_another_model_s = isinstance(chosen, int) and chosen >= len(self.category_names)
        return self.maximised_quantity if chosen is None or is_another_model_s else chosen

    @property
    def plotted_quantity(self) -> HeatmapQuantity:
        """What the first plot shows: the same as the map, unless that shows a category."""
        quantity = self.quantity
        return quantity if isinstance(quantity, HeatmapQuantity) else self.maximised_quantity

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
        return narrate_questions(self.steps, self.settings.method, self.category_names, self.frame)

    @property
    def question(self) -> QuestionNarration | None:
        """The narration of the question that is explained."""
        return self.questions[self.question_row] if self.questions else None

    @property
    def changes(self) -> list[ObjectChange]:
        """What this step did to each object, or nothing if that is not to be marked."""
        if not (self.questions and self.display_options.marks_changes):
            return []
        return self.questions[0].changes

    @property
    def removals(self) -> list[ObjectChange]:
        """The objects that were on show before this step, and are not now."""
        return [one for one in self.changes if one.is_removed(self.display_options.threshold)]

    @cached_property
    def lost_objects(self) -> Detections:
        """Those that were once on show and are not now, each as it last was."""
        return find_lost_objects(self.steps, self.display_options.threshold)

    @cached_property
    def selection(self) -> ObjectNarration | None:
        """The narration of the selected object. There is none before it is first detected."""
        if self.selected_identity is None:
            return None
        history = trace_object(self.steps, self.selected_identity)
        if not history:
            return None
        return ObjectNarration(
            steps=self.steps,
            history=history,
            category_names=self.category_names,
            frame=self.frame,
            network_names=self.network_names,
        )
