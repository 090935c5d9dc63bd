"""Which stages a training runs: those asked for that can learn, and those that depend on them."""

from collections.abc import Collection
from dataclasses import dataclass

from epviewer.pursuit.settings import Recipe
from epviewer.training.stage import STAGES, Stage


@dataclass(frozen=True)
class Dependency:
    stage: Stage
    on: Stage
    why: str


# A stage comes after the one that it is on. No stage that is fitted to photos depends on the graph:
# the default recipe's scores are fitted under the even prior, and the dissertation's overlap
# discount describes the networks' answers. So a few photos can teach the graph, and harm nothing.
DEPENDENCIES = {
    Recipe.DEFAULT: (
        Dependency(Stage.DATA_MODELS, Stage.CALIBRATION, "it describes the calibrated sightings"),
    ),
    Recipe.DISSERTATION: (
        Dependency(Stage.FIELDS, Stage.GRAPH, "it is learned from samples of the graph"),
        Dependency(Stage.DATA_MODELS, Stage.HEADS, "it describes the heads' answers"),
        Dependency(Stage.CALIBRATION, Stage.DATA_MODELS, "it discounts the data models"),
    ),
}


def with_dependants(recipe: Recipe, stages: Collection[Stage]) -> tuple[list[Stage], list[str]]:
    """The stages and all that they would leave out of date, and a line on each that was added."""
    needed = set(stages)
    notes = []
    for dependency in DEPENDENCIES[recipe]:
        if dependency.on in needed and dependency.stage not in needed:
            needed.add(dependency.stage)
            notes.append(f"the {dependency.stage} stage is fitted again too, as {dependency.why}")
    return [stage for stage in STAGES[recipe] if stage in needed], notes
