"""The record of one step of a pursuit. A viewer needs nothing else to play a run back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.camera import Camera
from epviewer.geometry.tops import Top
from epviewer.scene.answers import Answers
from epviewer.scene.detections import Detections
from epviewer.scene.stored_names import stored_as
from epviewer.scene.table import FoundTable

NO_TABLE = "no table was found, so the camera and the table come from the prior"
NO_PLACES = "no table was found, so what is seen has no place on one"
SCENES_KEPT = 6  # in each step's record


@stored_as(
    "SampledScene",
    top="top",
    camera="camera",
    categories="categories",
    solids="solids",
    weight="weight",
)
@dataclass(frozen=True, eq=False)
class SampledScene:
    top: Top
    camera: Camera  # in the unit square
    categories: Ints  # of the objects that the camera sees
    solids: Floats  # one `Solid.row` each
    weight: float = 1.0

    @cached_property
    def matrix(self) -> Floats:
        return self.camera.matrix

    @property
    def homography(self) -> Floats:
        return self.matrix[:, [0, 1, 3]]


@stored_as(
    "Belief",
    table="table",
    marginals="marginals",
    entropies="entropies",
    scenes="scenes",
    table_stored="table_stored",
    table_side="table_side",
    effective_particles="effective_particles",
)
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


@stored_as("Insight", information="information", agreement="agreement", unaided="unaided")
@dataclass(frozen=True, eq=False)
class Insight:
    """More about the posterior than a pursuit needs."""

    information: Floats  # bits expected of each annocell's answer
    agreement: float  # the share of its annobits that a chain has in common with the rest
    unaided: Detections  # what the same answers show with no scene model


@stored_as(
    "Reasons",
    by_entropy="by_entropy",
    scores="scores",
    rivals="rivals",
    rival_scores="rival_scores",
    motives="motives",
)
@dataclass(frozen=True, eq=False)
class Reasons:
    """How a step's questions stood against the others before they were asked. One row each."""

    by_entropy: bool  # or the scores are expected information
    scores: Floats  # bits. A second question's information is what it adds to the first's.
    rivals: Ints  # the annocells that came closest
    rival_scores: Floats
    motives: Floats | None  # (questions, categories, 3): bits to confirm, to outline, to discover


@stored_as("Exposure", device="device", pixels="pixels", mirrored="mirrored")
@dataclass(frozen=True, eq=False)
class Exposure:
    """How a step's patches were shown to the networks."""

    device: str
    pixels: Ints  # along each annocell's side
    mirrored: Bools


@stored_as(
    "Step",
    number="number",
    answers="answers",
    gains="gains",
    belief="belief",
    detections="detections",
    questions="questions",
    budget="budget",
    patches="patches",
    network_seconds="network_seconds",
    inference_seconds="inference_seconds",
    settled="settled",
    insight="insight",
    reasons="reasons",
    exposure="exposure",
    by_user="by_user",
)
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
    # The rest is recorded only where someone watches.
    insight: Insight | None = None
    reasons: Reasons | None = None
    exposure: Exposure | None = None
    by_user: bool = False  # the questions were not the method's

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


def asked_in(steps: Sequence[Step]) -> Ints:
    return np.concatenate([step.answers.cells for step in steps])


def answers_in(steps: Sequence[Step]) -> Answers:
    return reduce(Answers.followed_by, (step.answers for step in steps))
