"""The parts that every model card has."""

from collections.abc import Sequence

from epviewer.training.request import Request


def card_heading(request: Request) -> str:
    source = f"from `{request.labels.name}` with seed {request.seed}"
    return f"""# Model card

Recipe `{request.recipe}`, made by `epviewer train` {source}.

{request.credit or "No credit was given for the photos and their labels."}"""


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
