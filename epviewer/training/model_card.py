"""The model card: what a model was trained on, and what was only set."""

from collections.abc import Sequence
from pathlib import Path

from epviewer.pursuit.model_folder import CARD_FILE, hash_model
from epviewer.pursuit.recipe_spec import TrainingStage
from epviewer.training.request import TrainRequest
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
    fit_text: str,
    graph_text: str | None,
    base: Path | None,
) -> None:
    """Write the card, around what the trainer and the graph stage say of their parts.

    A model of which only some stages were run keeps the card of its `base`, and adds to it.
    """
    source = f"from `{request.labels_path.name}` with seed {request.seed}"
    credit = request.credit or "No credit was given for the photos and their labels."
    if base is None:
        paragraphs = [
            "# Model card",
            f"Recipe `{request.recipe}`, {MADE_BY_TEXT} {source}.",
            credit,
            "## Fitted",
            fit_text,
            "## Priors",
            f"{graph_text} {FIXED_PRIORS_TEXT}",
        ]
    else:
        base_card = base / CARD_FILE
        stage_names = format_list([f"`{stage}`" for stage in stages]) or "no stage"
        changes = (
            f"The above describes the model {hash_model(base)}. "
            f"This one has {stage_names} fitted again, {source}."
        )
        paragraphs = [
            read_text(base_card).rstrip() if base_card.is_file() else "# Model card",
            "## Refitted",
            changes,
            credit,
            fit_text,
            graph_text or "",
        ]
    text = "\n\n".join(paragraph for paragraph in paragraphs if paragraph)
    path.write_text(text + "\n", encoding="utf-8", errors="replace")


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
