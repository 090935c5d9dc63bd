"""The model card: what a model was trained on, and what was only set."""

from collections.abc import Sequence
from pathlib import Path

from epviewer.pursuit.model_folder import CARD_FILE, hash_model
from epviewer.training.request import TrainRequest
from epviewer.training.stage import TrainingStage
from epviewer.util.files import read_text
from epviewer.util.text import format_list

MADE_BY_TEXT = "made by `epviewer train`"
FIXED_PRIORS_TEXT = (
    "The object sizes and the camera and table priors were set, not learned. "
    "All are under `priors` in `model.json`."
)


def write_model_card(
    path: Path,
    request: TrainRequest,
    stages: Sequence[TrainingStage],
    fitted: str,
    graph: str | None,
    base: Path | None,
) -> None:
    """A model of which only some stages were run keeps the card of the one that it came from."""
    source = f"from `{request.labels_path.name}` with seed {request.seed}"
    credit = request.credit or "No credit was given for the photos and their labels."
    if base is None:
        heading = f"# Model card\n\nRecipe `{request.recipe}`, {MADE_BY_TEXT} {source}."
        parts = [heading, credit, "## Fitted", fitted, "## Priors", f"{graph} {FIXED_PRIORS_TEXT}"]
    else:
        names = format_list([f"`{stage}`" for stage in stages]) or "no stage"
        words = f"The above describes the model {hash_model(base)}. "
        words += f"This one has {names} fitted again, {source}."
        old = (
            read_text(base / CARD_FILE).rstrip() if (base / CARD_FILE).is_file() else "# Model card"
        )
        parts = [old, "## Refitted", words, credit, fitted, graph or ""]
    path.write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8", errors="replace")


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
