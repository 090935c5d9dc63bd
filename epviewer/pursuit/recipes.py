"""Loading a model by its recipe. Each imports only its own networks and chains."""

from pathlib import Path

from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.model_folder import read_model_recipe, resolve_model_folder
from epviewer.pursuit.settings import Recipe
from epviewer.util.progress import ProgressCallback, ignore_progress


def load_detector(
    folder: Path | None = None,
    recipe: Recipe = Recipe.DEFAULT,
    device: str = "auto",
    report: ProgressCallback = ignore_progress,
) -> RecipeDetector:
    """With no folder, the model that epviewer ships."""
    folder = resolve_model_folder(folder, recipe)
    if read_model_recipe(folder) is Recipe.DISSERTATION:
        from epviewer.pursuit.dissertation.detector import DissertationDetector

        return DissertationDetector(folder, device, report)
    from epviewer.pursuit.default.detector import DefaultDetector

    return DefaultDetector(folder, device, report)
