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
from epviewer.cli.window import launch_window
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.settings import DeviceChoice
from epviewer.records.network_choice import DetectorOptions


def open_window(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="A project, a folder or photos to label, a photo to pursue, or a run file. "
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
    raise typer.Exit(launch_window(paths or [], model, recipe, device, options))
