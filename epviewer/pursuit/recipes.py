"""Loading a model by its recipe. Each imports only its own networks and chains."""

from pathlib import Path

from epviewer.pursuit.detector import Detector
from epviewer.pursuit.folder import model_folder, recipe_of
from epviewer.pursuit.settings import Recipe
from epviewer.scene.progress import Report, silent


def load_detector(
    folder: Path | None = None,
    recipe: Recipe = Recipe.DEFAULT,
    device: str = "auto",
    report: Report = silent,
) -> Detector:
    """With no folder, the model that epviewer ships."""
    folder = model_folder(folder, recipe)
    if recipe_of(folder) is Recipe.DISSERTATION:
        from epviewer.pursuit.dissertation.detector import DissertationDetector

        return DissertationDetector(folder, device, report)
    from epviewer.pursuit.default.detector import DefaultDetector

    return DefaultDetector(folder, device, report)
