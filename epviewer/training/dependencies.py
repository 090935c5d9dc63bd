"""Which stages a training runs: those asked for that can learn, and those that depend on them."""

from collections.abc import Collection

from epviewer.pursuit.recipe_spec import Recipe, TrainingStage


def add_dependent_stages(
    recipe: Recipe, stages: Collection[TrainingStage]
) -> tuple[list[TrainingStage], list[str]]:
    """The stages and all that they would leave out of date, and a note on each that was added."""
    needed = set(stages)
    notes = []
    for dependency in recipe.spec.stage_dependencies:
        stage = dependency.stage
        if dependency.depends_on in needed and stage not in needed:
            needed.add(stage)
            notes.append(f"the {stage} stage is fitted again too, as {dependency.reason}")
    return [stage for stage in recipe.spec.stages if stage in needed], notes
