"""What `epviewer train` was asked for."""

from dataclasses import dataclass
from pathlib import Path

from epviewer.pursuit.settings import Recipe


@dataclass(frozen=True)
class Request:
    labels: Path
    images: Path | None
    out: Path
    recipe: Recipe = Recipe.DEFAULT
    trunk: str | None = None
    patches: int | None = None
    priors: Path | None = None
    credit: str = ""
    seed: int = 0
    device: str = "auto"
