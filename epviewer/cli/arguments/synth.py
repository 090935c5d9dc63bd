"""The arguments of `epviewer synth`."""

import math
import re
from pathlib import Path
from typing import Annotated

import typer

from epviewer.cli.arguments.common import ForceOption, SeedOption
from epviewer.cli.console import progress_bar, say
from epviewer.scene.words import counted

LEAST_SIDE, MOST_PIXELS, MOST_RATIO = 32, 25_000_000, 3
MOST_PATHS = 2**31  # in a picture: Mitsuba numbers them in 32 bits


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
    long: Annotated[bool, typer.Option("--long", help="Long, full tables of 3 to 4.5 m.")] = False,
    force: ForceOption = False,
) -> None:
    """Render laid tables, with exact labels.

    It needs Mitsuba, which comes with the extra 'render'.

    \b
    Examples:
      epviewer synth scenes/ --count 20
      epviewer synth banquets/ --count 5 --long --size 4000x3000
    """
    width, height = _sides(size)
    if width * height * samples > MOST_PATHS:
        raise typer.BadParameter("too many for this size", param_hint="--samples")
    from epviewer.geometry.frame import Frame
    from epviewer.scene.overwriting import OutputGuard
    from epviewer.workspace.rendering import RENDERED, Shoot, render_folder

    shoot = Shoot(Frame(width, height), samples, long)
    guard = OutputGuard(RENDERED, force)
    with progress_bar() as report:
        shapes = render_folder(out, count, seed, shoot, report, guard)
    for note in guard.notes:
        say(note)
    say(f"wrote {counted(shapes, 'shape')} on {counted(count, 'picture')} to {out}")


def _sides(size: str) -> list[int]:
    if not (given := re.fullmatch(r"([0-9]{1,6})[xX]([0-9]{1,6})", size)):
        raise typer.BadParameter("give a width and a height, as in 1024x768", param_hint="--size")
    sides = [int(side) for side in given.groups()]
    if min(sides) < max(LEAST_SIDE, max(sides) / MOST_RATIO) or math.prod(sides) > MOST_PIXELS:
        raise typer.BadParameter(
            f"from {LEAST_SIDE} pixels a side to {MOST_PIXELS // 10**6} megapixels, "
            f"and no longer than {MOST_RATIO} to 1",
            param_hint="--size",
        )
    return sides
