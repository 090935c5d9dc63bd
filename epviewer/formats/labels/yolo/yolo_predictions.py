"""Knowing a detector's output by its folder, since Ultralytics saves no scores unless asked to."""

import re
from dataclasses import replace

from epviewer.formats.labels.reading.listing import LabelListing

_OUTPUT_FOLDER = re.compile(
    r"""(
        /runs/(detect|segment|pose|obb|predict-seg|val|val-seg|track)/.+/labels  # any run's name
      | /predict-?\d*/labels  # copied out of runs/
      | _auto_annotate_labels
    )$""",
    re.VERBOSE,
)


def draft_unscored_predictions(listing: LabelListing) -> None:
    """Make drafts of the rows in a folder to which Ultralytics or YOLOv5 writes its predictions."""
    folders = {photo.label_file.parent for photo in listing.photos}
    outputs = {folder for folder in folders if _OUTPUT_FOLDER.search(folder.absolute().as_posix())}
    for photo in listing.photos:
        if photo.label_file.parent in outputs:
            note = (
                "with no score in a detector's output folder, taken as drafts; "
                "if a person has checked them, move them to another folder first"
            )
            unscored_count = sum(not shape.draft for shape in photo.shapes)
            listing.messages.add_note("row", note, count=unscored_count)
            photo.shapes = [replace(shape, draft=True) for shape in photo.shapes]
            photo.is_exhaustive = False
