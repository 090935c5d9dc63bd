"""The record of one step of a pursuit. A viewer needs nothing else to play a run back."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.camera import Camera
from epviewer.geometry.solids import Solid
from epviewer.geometry.tops import Top
from epviewer.scene.answers import Answers
from epviewer.scene.detections import Detections
from epviewer.scene.table import FoundTable

NO_TABLE = "no table was found, so the camera and the table come from the prior"
NO_PLACES = "no table was found, so what is seen has no place on one"
SCENES_KEPT = 6  # in each step's record


@dataclass(frozen=True, eq=False)
class SampledScene:
    top: Top
    camera: Camera  # in the unit square
    categories: Ints  # of the objects that the camera sees
    solids: tuple[Solid, ...]


@dataclass(frozen=True, eq=False)
class Belief:
    """The posterior after a step."""

    table: FoundTable | None
    marginals: Floats  # (cells, annoints)
    entropies: Floats  # bits, for each annocell
    scenes: tuple[SampledScene, ...]
    table_stored: bool  # whether it came from a stored homography
    table_side: float  # the mean, in metres, of a square with the same area
    effective_particles: float


@dataclass(frozen=True, eq=False)
class Step:
    number: int  # step 0 finds the table, and asks no question
    answers: Answers  # to this step's questions
    gains: Floats | None  # bits expected of each question, where they were chosen by that
    belief: Belief | None  # None without a scene model
    detections: Detections
    questions: int  # asked so far
    budget: int
    patches: int  # that have gone through a network so far
    network_seconds: float
    inference_seconds: float
    settled: bool = False  # the next step would tell too little to be worth taking

    @property
    def is_last(self) -> bool:
        return self.settled or self.questions >= self.budget

    @property
    def note(self) -> str | None:
        if not self.belief or self.belief.table:
            return None
        if not self.answers.sightings:
            return NO_TABLE
        return NO_PLACES if self.questions else None
