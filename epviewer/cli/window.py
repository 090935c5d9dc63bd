"""`epviewer open`."""

import os
from collections.abc import Sequence
from pathlib import Path

from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.settings import DeviceChoice, Recipe
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from epviewer.util.garbage_collection import gc_paused

# As NumPy and OpenCV load, their idle threads would each spin for a tenth of a second, on the cores
# that decode the first photo and draw the window.
BLAS_SPIN_LOG2_CYCLES = "20"


def launch_window(
    paths: Sequence[Path],
    model: Path | None = None,
    recipe: Recipe = DEFAULT_RECIPE,
    device: DeviceChoice = DeviceChoice.AUTO,
    options: DetectorOptions = NO_OPTIONS,
) -> int:
    """Show the window until it is closed, and return the exit status."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", BLAS_SPIN_LOG2_CYCLES)
    with gc_paused(for_good=True):
        from epviewer.ui.app import run_window
    return run_window(paths, model, recipe, device, options)
