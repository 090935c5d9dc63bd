"""What the pipeline needs of each recipe's trainer."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path

from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.recipe_spec import TrainingStage
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.labels import LabelledPhoto
from epviewer.training.default.inherited_fits import InheritedFits
from epviewer.training.request import TrainRequest
from epviewer.util.progress import ProgressCallback


class RecipeTrainer(ABC):
    """Fits a recipe's stages, but for the graph, which the pipeline has put into the priors.

    Making one decides what will be fitted: the `wanted` stages that have something to learn from,
    and those that depend on them. The `base` model gives the rest. `run` does the fitting.
    """

    stages: list[TrainingStage]  # that will be fitted
    notes: list[str]  # for the user, on stages that were added or left out
    examples: list[GroundTruth]  # from which it learns what objects look like
    inherited_fits: InheritedFits | None = None  # None where a stage is fitted whole or not at all

    @abstractmethod
    def __init__(
        self,
        request: TrainRequest,
        wanted: Collection[TrainingStage],
        priors: PriorParameters,
        examples: Sequence[GroundTruth],
        base: Path | None,
        on_progress: ProgressCallback,
    ) -> None: ...

    @staticmethod
    def can_learn_from(photo: LabelledPhoto) -> bool:
        """Whether the photo can teach the recipe something of how its networks see."""
        return True

    @property
    def inherits_fit(self) -> bool:
        """Whether the stages that are fitted keep a part of another model's fit."""
        return bool(self.inherited_fits and self.inherited_fits.source_indices)

    @property
    @abstractmethod
    def relearns_objects(self) -> bool:
        """Whether all that the model knows of how a category looks will come from these photos."""

    @abstractmethod
    def stage_examples(self, stage: TrainingStage) -> list[GroundTruth]:
        """The photos that a stage is fitted to."""

    @abstractmethod
    def run(self, work_folder: Path) -> str:
        """Write the model's files into `work_folder`, and return the recipe's part of its card.

        What an interrupted run left there is not done again.
        """
