"""One step of a run with all that is needed to draw it, in the window or in a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property

from epviewer.geometry.frame import Frame
from epviewer.pursuit import narration
from epviewer.pursuit.grounds import Ground, grounds_of
from epviewer.pursuit.narration import Question
from epviewer.pursuit.settings import Method, Settings
from epviewer.scene.detections import THRESHOLD
from epviewer.scene.differences import Difference, differences
from epviewer.scene.examples import Example
from epviewer.scene.steps import SampledScene, Step
from epviewer.workspace.pictures import Picture


class Layer(Enum):
    """From the bottom up."""

    MAP = "Map"
    CAMERAS = "Cameras"
    TABLE = "Table outline"
    SCENES = "Sampled scenes"
    CELLS = "Annocells"
    LABELS = "Labels"
    DETECTIONS = "Detections"


class Quantity(Enum):
    ENTROPY = "Entropy"
    INFORMATION = "Information"


class Scenes(Enum):
    ONE = "One at a time"
    CLOUD = "As a cloud"
    ANIMATED = "Animated"


@dataclass(frozen=True)
class Look:
    layers: frozenset[Layer] = frozenset({Layer.MAP, Layer.TABLE, Layer.CELLS, Layer.DETECTIONS})
    opacities: Mapping[Layer, float] = field(
        default_factory=lambda: dict.fromkeys(Layer, 1.0) | {Layer.MAP: 0.65}
    )
    quantity: Quantity | int = Quantity.ENTROPY  # a number stands for that category's chance
    level: int | None = None  # of the map; None combines them
    scenes: Scenes = Scenes.ONE
    scene: int = 0
    threshold: float = THRESHOLD


@dataclass(frozen=True)
class Still:
    picture: Picture
    steps: Sequence[Step]  # up to the one on show
    names: Sequence[str]
    settings: Settings
    look: Look = field(default_factory=Look)
    example: Example | None = None
    row: int = 0  # of the question that is explained
    selected: int | None = None  # a detection

    def at(self, steps: Sequence[Step]) -> "Still":
        """Another step of the run."""
        return replace(self, steps=[*steps], row=0, selected=None)

    @property
    def frame(self) -> Frame:
        return self.picture.photo.frame

    @property
    def step(self) -> Step:
        return self.steps[-1]

    @property
    def position(self) -> str:
        open_ended = self.settings.method is Method.EP and self.settings.questions is None
        return narration.position(self.step, open_ended)

    @property
    def scene(self) -> SampledScene | None:
        belief = self.step.belief
        return belief.scenes[self.look.scene % len(belief.scenes)] if belief else None

    @cached_property
    def questions(self) -> list[Question]:
        return narration.questions_of(self.steps, self.settings.method, self.names)

    @property
    def question(self) -> Question | None:
        return self.questions[self.row] if self.questions else None

    @cached_property
    def changes(self) -> list[Difference]:
        """What this step did to the detections."""
        return differences(self.steps[-2:][0].detections, self.step.detections, self.look.threshold)

    @cached_property
    def grounds(self) -> list[Ground]:
        return [] if self.selected is None else grounds_of(self.steps, self.selected, self.frame)
