"""The model card: what a model was trained on, and what was only set."""

from collections.abc import Sequence
from pathlib import Path

from epviewer.pursuit.folder import CARD, identity
from epviewer.scene.files import read_text
from epviewer.scene.words import listed
from epviewer.training.request import Request
from epviewer.training.stage import Stage

MADE_BY = "made by `epviewer train`"
SET = (
    "The object sizes and the camera and table priors were set, not learned. "
    "All are under `priors` in `model.json`."
)


def write_card(
    path: Path,
    request: Request,
    stages: Sequence[Stage],
    fitted: str,
    graph: str | None,
    base: Path | None,
) -> None:
    """A model of which only some stages were run keeps the card of the one that it came from."""
    source = f"from `{request.labels.name}` with seed {request.seed}"
    credit = request.credit or "No credit was given for the photos and their labels."
    if base is None:
        heading = f"# Model card\n\nRecipe `{request.recipe}`, {MADE_BY} {source}."
        parts = [heading, credit, "## Fitted", fitted, "## Priors", f"{graph} {SET}"]
    else:
        names = listed([f"`{stage}`" for stage in stages]) or "no stage"
        words = f"The above describes the model {identity(base)}. "
        words += f"This one has {names} fitted again, {source}."
        old = read_text(base / CARD).rstrip() if (base / CARD).is_file() else "# Model card"
        parts = [old, "## Refitted", words, credit, fitted, graph or ""]
    path.write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8", errors="replace")


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
