"""What another detector found in a project's photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from epviewer.geometry.frame import Frame
from epviewer.records.detections import Detections
from epviewer.records.labels import Category, Label, category_indices, label_key
from epviewer.util.errors import UserError


@dataclass(frozen=True, eq=False)
class ExternalDetections:
    """One photo's detections, with the size of the photo that they were made for."""

    frame: Frame
    detections: Detections


@dataclass(frozen=True, eq=False)
class ExternalResults:
    """The content of another detector's results file."""

    path: Path
    labels: tuple[str, ...]  # its own categories
    photos: Mapping[str, ExternalDetections]  # by their names in the project
    problems: list[str]  # one line for each entry that was skipped

    def detections_for(
        self, name: str, frame: Frame, categories: Sequence[Category | Label]
    ) -> Detections:
        """A photo's detections, in these categories.

        Raises UserError if the file lacks the photo, or has it at another size than `frame`.
        """
        if name not in self.photos:
            raise UserError(f"{self.path.name} does not have this photo")
        file_frame = self.photos[name].frame
        if file_frame != frame:
            sizes = (
                f"{file_frame.width} by {file_frame.height}, not {frame.width} by {frame.height}"
            )
            raise UserError(f"{self.path.name} has this photo at {sizes}")
        return remap_categories(self.photos[name].detections, self.labels, categories)


def remap_categories(
    detections: Detections, labels: Sequence[str], categories: Sequence[Category | Label]
) -> Detections:
    """Renumber detections from `labels` to `categories`, by name or synonym.

    Those whose label is none of the categories are left out.
    """
    index_by_key = category_indices(categories)
    index_by_label = np.array([index_by_key.get(label_key(label), -1) for label in labels], int)
    new_categories = index_by_label[detections.categories]
    return replace(detections, categories=new_categories).select(new_categories >= 0)
