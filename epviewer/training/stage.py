"""The stages of a training. Importing this loads nothing heavy."""

from enum import StrEnum

from epviewer.pursuit.settings import Recipe


class Stage(StrEnum):
    GRAPH = "graph"
    FIELDS = "fields"
    HEADS = "heads"
    DATA_MODELS = "data-models"
    CALIBRATION = "calibration"


STAGES = {
    Recipe.DEFAULT: (Stage.GRAPH, Stage.DATA_MODELS, Stage.CALIBRATION),
    Recipe.DISSERTATION: tuple(Stage),
}
