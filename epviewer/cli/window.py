"""`epviewer open`."""

from collections.abc import Sequence
from pathlib import Path

from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.settings import DeviceChoice, Recipe
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from epviewer.util.garbage_collection import gc_paused


def launch_window(
    paths: Sequence[Path],
    model: Path | None = None,
    recipe: Recipe = DEFAULT_RECIPE,
    device: DeviceChoice = DeviceChoice.AUTO,
    options: DetectorOptions = NO_OPTIONS,
) -> int:
    """Show the window until it is closed, and return the exit status."""
    with gc_paused(for_good=True):
        from epviewer.ui.app import run_window
    return run_window(paths, model, recipe, device, options)
