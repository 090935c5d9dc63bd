"""The stages of a training. Importing this loads nothing heavy."""

from enum import StrEnum

from epviewer.pursuit.settings import Recipe


class TrainingStage(StrEnum):
    GRAPH = "graph"
    FIELDS = "fields"
    HEADS = "heads"
    DATA_MODELS = "data-models"
    CALIBRATION = "calibration"


RECIPE_STAGES = {
    Recipe.DEFAULT: (TrainingStage.GRAPH, TrainingStage.DATA_MODELS, TrainingStage.CALIBRATION),
    Recipe.DISSERTATION: tuple(TrainingStage),
}
