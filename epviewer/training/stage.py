"""To be deleted: use `epviewer.pursuit.recipe_spec`."""

from epviewer.pursuit.recipe_spec import Recipe, TrainingStage

__all__ = ["RECIPE_STAGES", "TrainingStage"]

RECIPE_STAGES = {recipe: recipe.spec.stages for recipe in Recipe}
