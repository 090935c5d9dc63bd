"""The arguments of `epviewer synth`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from epviewer.cli.arguments.common import ForceOption, SeedOption
from epviewer.cli.console import print_message, progress_bar
from epviewer.util.text import format_count

MIN_SIDE = 32  # pixels
MAX_PIXELS = 25_000_000
MAX_ASPECT_RATIO = 3
MAX_LIGHT_PATHS = 2**31  # in a picture: Mitsuba numbers them in 32 bits


def synth(
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A folder, for images/ and labels.json.")
    ],
    count: Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="How many pictures.")],
    seed: SeedOption = 0,
    size: Annotated[
        str, typer.Option(metavar="WxH", help="Of each picture, in pixels.")
    ] = "1024x768",
    samples: Annotated[
        int,
        typer.Option(
            min=1, max=1024, metavar="N", help="Light paths a pixel. More give less noise."
        ),
    ] = 16,
    long: Annotated[bool, typer.Option("--long", help="Long, full tables, all in view.")] = False,
    laid: Annotated[
        bool, typer.Option("--laid", help="Matching place settings, with clutter and look-alikes.")
    ] = False,
    force: ForceOption = False,
) -> None:
    """Render laid tables, with exact labels.

    It needs Mitsuba, which comes with the extra 'render'.

    \b
    Examples:
      epviewer synth scenes/ --count 20
      epviewer synth banquets/ --count 5 --laid --long --size 4000x3000
    """
    width, height = _parse_size(size)
    if width * height * samples > MAX_LIGHT_PATHS:
        raise typer.BadParameter("too many for this size", param_hint="--samples")
    from epviewer.geometry.frame import Frame
    from epviewer.outputs.guard import OutputGuard
    from epviewer.render.scene_sampling import Layout
    from epviewer.services.synth import SYNTH_OUTPUT_KIND, RenderSettings, render_folder

    render_settings = RenderSettings(
        Frame(width, height), samples_per_pixel=samples, layout=Layout(long=long, laid=laid)
    )
    guard = OutputGuard(SYNTH_OUTPUT_KIND, force)
    with progress_bar() as on_progress:
        shape_count = render_folder(
            out, count, seed, render_settings, on_progress, guard, on_advice=print_message
        )
    for note in guard.notes:
        print_message(note)
    print_message(
        f"wrote {format_count(shape_count, 'shape')} on {format_count(count, 'picture')} to {out}"
    )


def _parse_size(size: str) -> tuple[int, int]:
    """The width and the height in "1024x768"."""
    match = re.fullmatch(r"([0-9]{1,6})[xX]([0-9]{1,6})", size)
    if not match:
        raise typer.BadParameter("give a width and a height, as in 1024x768", param_hint="--size")
    width, height = int(match[1]), int(match[2])
    min_short_side = max(MIN_SIDE, max(width, height) / MAX_ASPECT_RATIO)
    if min(width, height) < min_short_side or width * height > MAX_PIXELS:
        raise typer.BadParameter(
            f"from {MIN_SIDE} pixels a side to {MAX_PIXELS // 10**6} megapixels, "
            f"and no longer than {MAX_ASPECT_RATIO} to 1",
            param_hint="--size",
        )
    return width, height
