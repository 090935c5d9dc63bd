"""Which stages a training runs: those asked for that can learn, and those that depend on them."""

from collections.abc import Collection
from dataclasses import dataclass

from epviewer.pursuit.settings import Recipe
from epviewer.training.stage import RECIPE_STAGES, TrainingStage


@dataclass(frozen=True)
class StageDependency:
    stage: TrainingStage
    depends_on: TrainingStage
    reason: str


# A stage comes after the one that it is on. No stage that is fitted to photos depends on the graph:
# the default recipe's scores are fitted under the even prior, and the dissertation's overlap
# discount describes the networks' answers. So a few photos can teach the graph, and harm nothing.
DEPENDENCIES = {
    Recipe.DEFAULT: (
        StageDependency(
            TrainingStage.DATA_MODELS,
            TrainingStage.CALIBRATION,
            "it describes the calibrated sightings",
        ),
    ),
    Recipe.DISSERTATION: (
        StageDependency(
            TrainingStage.FIELDS, TrainingStage.GRAPH, "it is learned from samples of the graph"
        ),
        StageDependency(
            TrainingStage.DATA_MODELS, TrainingStage.HEADS, "it describes the heads' answers"
        ),
        StageDependency(
            TrainingStage.CALIBRATION, TrainingStage.DATA_MODELS, "it discounts the data models"
        ),
    ),
}


def add_dependent_stages(
    recipe: Recipe, stages: Collection[TrainingStage]
) -> tuple[list[TrainingStage], list[str]]:
    """The stages and all that they would leave out of date, and a line on each that was added."""
    needed = set(stages)
    notes = []
    for dependency in DEPENDENCIES[recipe]:
        if dependency.depends_on in needed and dependency.stage not in needed:
            needed.add(dependency.stage)
            notes.append(
                f"the {dependency.stage} stage is fitted again too, as {dependency.reason}"
            )
    return [stage for stage in RECIPE_STAGES[recipe] if stage in needed], notes
