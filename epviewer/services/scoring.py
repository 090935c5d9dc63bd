"""Choosing the photos on which a model can be scored fairly, for the command and the window."""

from dataclasses import replace
from pathlib import Path

from epviewer.records.dataset import Dataset, PhotoSelection
from epviewer.training.provenance import read_training_photos
from epviewer.util.errors import UserError
from epviewer.util.text import summarise_lines

UNKNOWN_TRAINING_PHOTOS_NOTE = (
    "the model does not record all the photos that it was fitted on, so some may be scored here; "
    "to be sure, train from the shipped model into a new folder"
)


def select_photos_to_score(dataset: Dataset, model: Path, split: str | None) -> PhotoSelection:
    """The photos of the split that the model in this folder has never seen."""
    training_photos = read_training_photos(model)
    selection = dataset.select_for_scoring(split, training_photos.hashes)
    if selection.problems and not selection.photos:
        raise UserError(f"{summarise_lines(selection.problems)}; no other photo can be scored")
    if training_photos.complete:
        return selection
    return replace(selection, notes=[*selection.notes, UNKNOWN_TRAINING_PHOTOS_NOTE])
