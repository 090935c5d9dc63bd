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
    listing: LabelListing, listed: ListedPhoto, where: PhotoLocation
) -> LabelledPhoto:
    """Its `unlabelled` has only those of `source_categories` it that are open."""
    own = listed.extension
    private = {
        "unsized": own.unsized
        or listed.unsized
        or (None if listed.frame else UnsizedReason.UNKNOWN),
        "hash": own.hash,
        "copy_hash": own.copy_hash,
    }
    attributes = {**listed.attributes, **own.attributes, "file_name": listed.name}
    attributes[EXTENSION_KEY] = {name: value for name, value in private.items() if value}
    unlabelled = _open_labels(listing, listed)
    return LabelledPhoto(
        path=where.path,
        frame=listed.frame or _around(listed.shapes),
        shapes=tuple(listed.shapes),
        unlabelled=unlabelled,
        plane=own.plane,
        split=own.split or listed.split,
        done=_is_done(listed, unlabelled),
        attributes=attributes,
    )


def source_categories(listing: LabelListing, listed: ListedPhoto) -> Sequence[str]:
    """Those that the photo's source has. Photos share the one sequence, so it costs nothing."""
    return listing.category_names() if listed.categories is None else listed.categories


def _is_done(listed: ListedPhoto, unlabelled: Collection[str]) -> bool:
    """Only if its source says so, or is a complete set of labels."""
    if listed.skipped_labels or listed.is_unfinished or not listed.is_exhaustive:
        return False
    return not unlabelled if listed.extension.done is None else listed.extension.done


def _open_labels(listing: LabelListing, listed: ListedPhoto) -> Collection[str]:
    """Those of which the photo may have objects that have no shape."""
    names = listing.cached_name_set(source_categories(listing, listed))
    if None in listed.skipped_labels or listed.is_unfinished or not listed.is_exhaustive:
        return IncompleteLabels(names, ())
    gaps = (*listed.extension.unlabelled, *filter(None, listed.skipped_labels))
    complete = (
        listed.complete_labels if listed.extension.complete is None else listed.extension.complete
    )
    return gaps if complete is None else IncompleteLabels(names, set(complete).difference(gaps))


def _around(shapes: Sequence[Shape]) -> Frame:
    right, bottom = (max([1, *(math.ceil(shape.box[n]) for shape in shapes)]) for n in (2, 3))
    return Frame(right, bottom)
