"""What `epviewer train` was asked for."""

from dataclasses import dataclass
from pathlib import Path

from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.settings import Recipe
from epviewer.training.stage import RECIPE_STAGES, TrainingStage


@dataclass(frozen=True)
class TrainRequest:
    labels_path: Path  # a project or a COCO file
    output_folder: Path
    recipe: Recipe = Recipe.DEFAULT
    trunk: str | None = None
    patches: int | None = None
    priors: PriorParameters | None = None
    credit: str = ""
    seed: int = 0
    device: str = "auto"
    only_stages: frozenset[TrainingStage] = frozenset()  # with none, every stage
    base_model: Path | None = None  # the model that gives the other stages
    force: bool = False

    @property
    def stages(self) -> list[TrainingStage]:
        return [
            stage
            for stage in RECIPE_STAGES[self.recipe]
            if stage in self.only_stages or not self.only_stages
        ]

    @property
    def has_all_stages(self) -> bool:
        return len(self.stages) == len(RECIPE_STAGES[self.recipe])
