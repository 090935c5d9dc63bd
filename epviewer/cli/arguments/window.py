"""The arguments of the window."""

from pathlib import Path
from typing import Annotated

import typer

from epviewer.cli.arguments.common import (
    DeviceOption,
    FindOption,
    ModelOption,
    NetworkOption,
    RecipeOption,
)
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.settings import DeviceChoice
from epviewer.records.network_choice import DetectorOptions
from epviewer.util.garbage_collection import gc_paused


def open_window(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="PATH",
            help="A project or a folder to label, a photo to pursue, or a run file. "
            "Default: the last project, or else the demo.",
        ),
    ] = None,
    device: DeviceOption = DeviceChoice.AUTO,
    recipe: RecipeOption = DEFAULT_RECIPE,
    model: ModelOption = None,
    network: NetworkOption = None,
    find: FindOption = None,
) -> None:
    """Open the window. The word 'open' may be left out.

    \b
    Examples:
      epviewer my-photos/
      epviewer dinner.jpg --model my-model
      epviewer my-photos/ --find candle
    """
    options = DetectorOptions.parse(network, find)
    with gc_paused(for_good=True):
        # Qt comes last: once it is in, it reads the source of every module that is imported.
        import epviewer.workspace.session  # noqa: F401
        from epviewer.ui.app import run_window
    raise typer.Exit(run_window(path, model, recipe, device, options))
