"""The record of one step of a pursuit. A viewer needs nothing else to play a run back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.camera import Camera
from epviewer.geometry.table_shape import TableShape
from epviewer.records.answers import Answers
from epviewer.records.detections import Detections
from epviewer.records.table import DetectedTable
from epviewer.util.stored_names import stored_as

NO_TABLE_NOTE = "no table was found, so the camera and the table come from the prior"
NO_POSITIONS_NOTE = "no table was found, so what is seen has no place on one"
SCENES_PER_STEP = 6  # in each step's record


@stored_as(
    "SampledScene",
    table_shape="top",
    camera="camera",
    categories="categories",
    solids="solids",
    weight="weight",
)
@dataclass(frozen=True, eq=False)
class SampledScene:
    """One draw from the posterior: a table, a camera and the objects on the table."""

    table_shape: TableShape
    camera: Camera  # in the unit square
    categories: Ints  # of the objects that the camera sees
    solids: Floats  # (objects, 6): one `Solid.as_row` each
    weight: float = 1.0

    @cached_property
    def camera_matrix(self) -> Floats:
        """From the table's frame to the unit square, shape (3, 4)."""
        return self.camera.matrix

    @property
    def homography(self) -> Floats:
        """From the table's plane to the unit square, shape (3, 3)."""
        return self.camera_matrix[:, [0, 1, 3]]


@stored_as(
    "Belief",
    table="table",
    marginals="marginals",
    entropies="entropies",
    scenes="scenes",
    is_table_stored="table_stored",
    table_side="table_side",
    effective_particles="effective_particles",
)
@dataclass(frozen=True, eq=False)
class Belief:
    """The posterior after a step."""

    table: DetectedTable | None
    marginals: Floats  # (cells, annoints)
    entropies: Floats  # bits, for each annocell
    scenes: tuple[SampledScene, ...]
    is_table_stored: bool  # whether it came from a stored homography
    table_side: float  # the mean, in metres, of a square with the same area
    effective_particles: float

    @property
    def chances(self) -> Floats:
        """That each annocell wholly holds each category, of shape (cells, categories)."""
        category_count = self.marginals.shape[1].bit_length() - 1
        return self.marginals @ annocells.annoint_bits(category_count).astype(np.float32)


@stored_as(
    "Insight",
    information="information",
    chain_agreement="agreement",
    context_free_detections="unaided",
    lost_objects="lost",
)
@dataclass(frozen=True, eq=False)
class StepDiagnostics:
    """More about the posterior than a pursuit needs."""

    information: Floats  # bits expected of each annocell's answer
    chain_agreement: float  # the fraction of its annobits that a chain has in common with the rest
    context_free_detections: Detections  # what the same answers show with no scene model
    lost_objects: Detections | None = None  # detected earlier, and now too faint to be listed


@stored_as(
    "Reasons",
    is_by_entropy="by_entropy",
    scores="scores",
    runners_up="rivals",
    runner_up_scores="rival_scores",
    information_breakdown="motives",
)
@dataclass(frozen=True, eq=False)
class QuestionRanking:
    """How a step's questions stood against the others before they were asked. One row each."""

    is_by_entropy: bool  # or the scores are expected information
    scores: Floats  # bits. A second question's information is what it adds to the first's.
    runners_up: Ints  # the annocells that came closest
    runner_up_scores: Floats
    # (questions, categories, 3): bits on existence, on localisation and on discovery.
    information_breakdown: Floats | None


@stored_as("Exposure", device="device", input_pixels="pixels", is_mirrored="mirrored")
@dataclass(frozen=True, eq=False)
class PatchInputs:
    """How a step's patches were shown to the networks."""

    device: str
    input_pixels: Ints  # along each annocell's side
    is_mirrored: Bools


@stored_as(
    "Step",
    number="number",
    answers="answers",
    expected_information="gains",
    belief="belief",
    detections="detections",
    question_count="questions",
    budget="budget",
    patch_count="patches",
    network_seconds="network_seconds",
    inference_seconds="inference_seconds",
    has_converged="settled",
    diagnostics="insight",
    ranking="reasons",
    patch_inputs="exposure",
    is_user_chosen="by_user",
    policy_name="policy",
    segmenter_seconds="segmenter_seconds",
)
@dataclass(frozen=True, eq=False)
class Step:
    """One step of a pursuit: what was asked and answered, and what is believed afterwards."""

    number: int  # step 0 finds the table, and asks no question
    answers: Answers  # to this step's questions
    expected_information: Floats | None  # bits for each question, if they were chosen by that
    belief: Belief | None  # None without a scene model
    detections: Detections
    question_count: int  # asked so far
    budget: int
    patch_count: int  # that have gone through a network so far
    network_seconds: float
    inference_seconds: float
    has_converged: bool = False  # the next step would tell too little to be worth taking
    # The rest is recorded only in an interactive pursuit.
    diagnostics: StepDiagnostics | None = None
    ranking: QuestionRanking | None = None
    patch_inputs: PatchInputs | None = None
    is_user_chosen: bool = False  # the questions were not the method's
    policy_name: str | None = None  # of the user's own policy, if that chose them
    segmenter_seconds: float = 0.0  # the part of `network_seconds` that went on masks

    @property
    def is_last(self) -> bool:
        return self.has_converged or self.question_count >= self.budget

    @property
    def note(self) -> str | None:
        """What to tell the user if no table was found."""
        if not self.belief or self.belief.table:
            return None
        if not self.answers.sightings:
            return NO_TABLE_NOTE
        return NO_POSITIONS_NOTE if self.question_count else None


def asked_cells(steps: Sequence[Step]) -> Ints:
    """The annocells of all these steps, in the order in which they were asked."""
    return np.concatenate([step.answers.cells for step in steps])


def collect_answers(steps: Sequence[Step]) -> Answers:
    """The answers of all these steps as one record."""
    return reduce(Answers.concatenate, (step.answers for step in steps))
