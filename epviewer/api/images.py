"""The forms in which Python may give a photo."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from epviewer.api.projects import Photo
from epviewer.photos import decoder
from epviewer.photos.in_memory import photo_from_array, photo_from_image
from epviewer.records.ground_truth import GroundTruth, to_ground_truth
from epviewer.records.labels import Label

ImageSource = Photo | str | PathLike[str] | Image.Image | NDArray[Any]


def decode_image(source: ImageSource) -> decoder.Photo:
    """Upright sRGB pixels, which later changes to the source do not touch."""
    if isinstance(source, Photo):
        return decoder.read_photo(source.path)
    if isinstance(source, str | PathLike):
        return decoder.read_photo(Path(source))
    if isinstance(source, Image.Image):
        return photo_from_image(source)
    if hasattr(source, "__array__"):  # such as a tensor
        return photo_from_array(np.asarray(source))
    raise ValueError(f"a photo is a path, a PIL image or an array, and not {type(source).__name__}")


def project_ground_truth(photo: Photo, categories: Sequence[Label]) -> GroundTruth | None:
    """The photo's labels in a model's categories, without any drafts. None if it has none."""
    labelled = photo._labelled_photo
    shapes = tuple(shape for shape in labelled.shapes if not shape.draft) if labelled else ()
    if not (labelled and shapes):
        return None
    return to_ground_truth(replace(labelled, shapes=shapes), categories, (), photo._project_labels)
