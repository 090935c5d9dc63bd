"""What a file of results says about its own making."""

from importlib.metadata import version
from typing import Any

from epviewer.pursuit.detector import RecipeDetector


def describe_detector(detector: RecipeDetector) -> dict[str, Any]:
    """The version, the recipe, the model's hash and its networks, with which `info` begins."""
    return {
        "epviewer": version("epviewer"),
        "recipe": detector.recipe,
        "model": detector.model_hash,
        "networks": detector.network_names,
    }
