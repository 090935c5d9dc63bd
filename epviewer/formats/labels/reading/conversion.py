"""From labels as files list them to labelled photos on this machine."""

import math
from collections.abc import Collection, Sequence

from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto
from epviewer.formats.labels.reading.photo_search import PhotoLocation
from epviewer.geometry.frame import Frame
from epviewer.records.completeness import IncompleteLabels
from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto, Shape
from epviewer.records.reframing import UnsizedReason


def to_labelled_photo(
    listing: LabelListing, listed_photo: ListedPhoto, location: PhotoLocation
) -> LabelledPhoto:
    """The record of a listed photo, at the location that the search gave it.

    Its `unlabelled` says nothing of the labels that are not among its `source_categories`.
    """
    extension = listed_photo.extension
    unsized = extension.unsized or listed_photo.unsized
    if not unsized and not listed_photo.frame:
        unsized = UnsizedReason.UNKNOWN
    remembered = {"unsized": unsized, "hash": extension.hash, "copy_hash": extension.copy_hash}
    attributes = {**listed_photo.attributes, **extension.attributes, "file_name": listed_photo.name}
    attributes[EXTENSION_KEY] = {name: value for name, value in remembered.items() if value}
    unlabelled = _incomplete_labels(listing, listed_photo)
    return LabelledPhoto(
        path=location.path,
        frame=listed_photo.frame or _frame_around(listed_photo.shapes),
        shapes=tuple(listed_photo.shapes),
        unlabelled=unlabelled,
        plane=extension.plane,
        split=extension.split or listed_photo.split,
        done=_is_done(listed_photo, unlabelled),
        attributes=attributes,
    )


def source_categories(listing: LabelListing, listed_photo: ListedPhoto) -> Collection[str]:
    """The categories that a photo was labelled for, in order. Photos share the collection."""
    return listing.categories if listed_photo.categories is None else listed_photo.categories


def _is_done(photo: ListedPhoto, unlabelled: Collection[str]) -> bool:
    """Only if its source says so, or is a complete set of labels."""
    if photo.skipped_labels or photo.is_unfinished or not photo.is_exhaustive:
        return False
    if photo.extension.done is not None:
        return photo.extension.done
    return not unlabelled


def _incomplete_labels(listing: LabelListing, photo: ListedPhoto) -> Collection[str]:
    """The labels of which the photo may have objects that have no shape."""
    categories = source_categories(listing, photo)
    if None in photo.skipped_labels or photo.is_unfinished or not photo.is_exhaustive:
        return IncompleteLabels(categories, ())
    incomplete = (*photo.extension.unlabelled, *filter(None, photo.skipped_labels))
    complete: Collection[str] | None = photo.extension.complete
    if complete is None:
        complete = photo.complete_labels
    if complete is None:
        return incomplete
    return IncompleteLabels(categories, set(complete).difference(incomplete))


def _frame_around(shapes: Sequence[Shape]) -> Frame:
    """The smallest frame that contains the shapes, for a photo of unknown size."""
    width = height = 1
    for shape in shapes:
        _, _, right, bottom = shape.box
        width = max(width, math.ceil(right))
        height = max(height, math.ceil(bottom))
    return Frame(width, height)
