"""What `epviewer train` was asked for."""

from dataclasses import dataclass
from pathlib import Path

from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE, Recipe, TrainingStage
from epviewer.records.network_choice import NetworkChoice


@dataclass(frozen=True)
class TrainRequest:
    """The options of one training."""

    labels_path: Path  # a project or a COCO file
    output_folder: Path
    recipe: Recipe = DEFAULT_RECIPE
    trunk: str | None = None  # under the patch heads
    patches: int | None = None  # to train the patch heads on
    priors: PriorParameters | None = None  # with none, the base model's or the shipped ones
    networks: tuple[NetworkChoice, ...] = ()  # with none, the base model's or the shipped ones
    find: tuple[str, ...] = ()  # categories to add to the priors
    credit: str = ""  # for the photos and their labels, in the model card
    seed: int = 0
    device: str = "auto"
    only_stages: frozenset[TrainingStage] = frozenset()  # with none, every stage
    base_model: Path | None = None  # the model that gives the other stages
    force: bool = False  # replace files that epviewer did not write, or that have changed

    @property
    def stages(self) -> list[TrainingStage]:
        """The stages that were asked for, in the recipe's order."""
        if not self.only_stages:
            return list(self.recipe.spec.stages)
        return [stage for stage in self.recipe.spec.stages if stage in self.only_stages]

    @property
    def has_all_stages(self) -> bool:
        return len(self.stages) == len(self.recipe.spec.stages)
