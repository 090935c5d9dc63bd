"""The arguments of `epviewer suggest`."""

from functools import partial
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
from epviewer.cli.console import progress_bar
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.settings import DeviceChoice
from epviewer.records.network_choice import DetectorOptions


def suggest(
    project: Annotated[
        Path,
        typer.Argument(
            metavar="PROJECT",
            help="An .epv file, or a folder of photos. A folder without labels.epv is given one.",
        ),
    ],
    threshold: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            metavar="S",
            help="Store no draft that scores less. The window's slider chooses among the rest. "
            "Default: 0.1.",
        ),
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="S", help="Draft only the photos of this split.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Draft at most this many photos now.")
    ] = None,
    recipe: RecipeOption = DEFAULT_RECIPE,
    device: DeviceOption = DeviceChoice.AUTO,
    model: ModelOption = None,
    network: NetworkOption = None,
    find: FindOption = None,
) -> None:
    """Draft outlines, the table's top and a homography for each photo that is not done.

    Each photo is saved as it is drafted, so running it again goes on where it stopped. The window
    may have the project open meanwhile.

    \b
    Examples:
      epviewer suggest my-photos/
      epviewer suggest my-photos/ --split train --limit 200
    """
    from epviewer.cli.suggest import run_suggest
    from epviewer.pursuit.model_folder import hash_model, resolve_model_folder
    from epviewer.pursuit.recipes import load_detector
    from epviewer.records.detections import MIN_DRAFT_SCORE
    from epviewer.services.suggesting.batch import SuggestRequest

    min_score = MIN_DRAFT_SCORE if threshold is None else threshold
    request = SuggestRequest(threshold=min_score, split=split, limit=limit)
    options = DetectorOptions.parse(network, find)

    def hash_folder() -> str:
        return hash_model(resolve_model_folder(model, recipe))

    # With other networks or categories, only the loaded detector knows its hash.
    find_model_hash = None if options else hash_folder
    with progress_bar() as on_progress:
        load = partial(load_detector, model, recipe, device, on_progress, options)
        succeeded = run_suggest(project, request, load, on_progress, find_model_hash)
    raise typer.Exit(0 if succeeded else 1)
