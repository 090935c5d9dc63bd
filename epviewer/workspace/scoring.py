"""Choosing the photos on which a model can be scored fairly, for the command and the window."""

from dataclasses import replace
from pathlib import Path

from epviewer.scene.dataset import Dataset, Selection
from epviewer.scene.errors import UserError
from epviewer.scene.words import first_of
from epviewer.training.provenance import fitted_on

CANNOT_TELL = (
    "the model does not record all the photos that it was fitted on, so some may be scored here; "
    "to be sure, train from the shipped model into a new folder"
)


def photos_to_score(dataset: Dataset, model: Path, split: str | None) -> Selection:
    """Those of the split that the model in this folder has never seen."""
    seen = fitted_on(model)
    chosen = dataset.for_scoring(split, seen.hashes)
    if chosen.problems and not chosen.photos:
        raise UserError(f"{first_of(chosen.problems)}; no other photo can be scored")
    return chosen if seen.complete else replace(chosen, notes=[*chosen.notes, CANNOT_TELL])
