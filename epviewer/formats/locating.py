"""From labels as files list them to labelled photos on this machine."""

import math
from collections.abc import Sequence

from epviewer.formats.finding import Whereabouts
from epviewer.formats.listing import Listed, Listing
from epviewer.geometry.frame import Frame
from epviewer.scene.labels import OWN, LabelledPhoto, Shape
from epviewer.scene.reframing import Unsized


def labelled(listing: Listing, listed: Listed, where: Whereabouts) -> LabelledPhoto:
    """Its `unlabelled` has only those of `categories_of` it that are open."""
    own, categories = listed.own, categories_of(listing, listed)
    unsized = own.unsized or listed.unsized or (None if listed.frame else Unsized.UNKNOWN)
    gaps = [label for label in listed.lost if label]
    if None in listed.lost or not listed.says_all:
        gaps += categories
    unlabelled = (*own.unlabelled, *gaps)
    done = listed.says_all and not own.unlabelled if own.done is None else own.done
    attributes = {**listed.attributes, **own.attributes, "file_name": listed.name}
    attributes[OWN] = {k: v for k, v in (("unsized", unsized), ("hash", own.hash)) if v}
    frame, split = listed.frame or _around(listed.shapes), own.split or listed.split
    facts = unlabelled, own.plane, split, done and not listed.lost, attributes
    return LabelledPhoto(where.path, frame, tuple(listed.shapes), *facts)


def categories_of(listing: Listing, listed: Listed) -> Sequence[str]:
    """Those that somebody looked for in the photo."""
    return list(listing.categories) if listed.categories is None else listed.categories


def _around(shapes: Sequence[Shape]) -> Frame:
    right, bottom = (max([1, *(math.ceil(shape.box[n]) for shape in shapes)]) for n in (2, 3))
    return Frame(right, bottom)
