"""The pages of the Evaluate view, which its menu names without loading the view."""

from enum import Enum


class EvaluationPage(Enum):
    """The tabs of the Evaluate view, with their titles."""

    SCORES = "Scores"
    ERRORS = "Errors"
