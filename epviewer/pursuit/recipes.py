"""Loading a model by its recipe. Each recipe imports only its own networks and samplers."""

from pathlib import Path

from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.model_folder import read_model_recipe, resolve_model_folder
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE, Recipe
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback, ignore_progress


def load_detector(
    folder: Path | None = None,
    recipe: Recipe = DEFAULT_RECIPE,
    device: str = "auto",
    on_progress: ProgressCallback = ignore_progress,
    options: DetectorOptions = NO_OPTIONS,
    with_segmenter: bool = True,
) -> RecipeDetector:
    """Load a model folder and its networks. With no folder, the recipe's shipped model.

    `with_segmenter` says whether a first download is to include the segmenter, which loads later.
    """
    folder = resolve_model_folder(folder, recipe)
    recipe = read_model_recipe(folder)
    recipe.check_options(options)
    if recipe is Recipe.DISSERTATION:
        with gc_paused():
            from epviewer.pursuit.dissertation.detector import DissertationDetector

        return DissertationDetector(folder, device, on_progress)

    with gc_paused():
        from epviewer.networks import segmenter
        from epviewer.networks.runtime.download import downloading_together
        from epviewer.pursuit.default.detector import DefaultDetector

    with downloading_together([segmenter.CHECKPOINT] if with_segmenter else []):
        return DefaultDetector(folder, device, on_progress, options)
