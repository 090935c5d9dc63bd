"""What `epviewer train` was asked for."""

from dataclasses import dataclass
from pathlib import Path

from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.settings import Recipe
from epviewer.training.stage import STAGES, Stage


@dataclass(frozen=True)
class Request:
    labels: Path  # a project or a COCO file
    out: Path
    recipe: Recipe = Recipe.DEFAULT
    trunk: str | None = None
    patches: int | None = None
    priors: PriorParameters | None = None
    credit: str = ""
    seed: int = 0
    device: str = "auto"
    only: frozenset[Stage] = frozenset()  # with none, every stage
    base: Path | None = None  # the model that gives the other stages
    force: bool = False

    @property
    def stages(self) -> list[Stage]:
        return [stage for stage in STAGES[self.recipe] if stage in self.only or not self.only]

    @property
    def is_whole(self) -> bool:
        return len(self.stages) == len(STAGES[self.recipe])
