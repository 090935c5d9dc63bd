"""From labels as files list them to labelled photos on this machine."""

import math
from collections.abc import Collection, Sequence

from epviewer.formats.finding import Whereabouts
from epviewer.formats.listing import Listed, Listing
from epviewer.geometry.frame import Frame
from epviewer.scene.completeness import AllBut
from epviewer.scene.labels import OWN, LabelledPhoto, Shape
from epviewer.scene.reframing import Unsized


def labelled(listing: Listing, listed: Listed, where: Whereabouts) -> LabelledPhoto:
    """Its `unlabelled` has only those of `categories_of` it that are open."""
    own = listed.own
    private = {
        "unsized": own.unsized or listed.unsized or (None if listed.frame else Unsized.UNKNOWN),
        "hash": own.hash,
        "copy_hash": own.copy_hash,
    }
    attributes = {**listed.attributes, **own.attributes, "file_name": listed.name}
    attributes[OWN] = {name: value for name, value in private.items() if value}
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


def categories_of(listing: Listing, listed: Listed) -> Sequence[str]:
    """Those that the photo's source has. Photos share the one sequence, so it costs nothing."""
    return listing.category_names() if listed.categories is None else listed.categories


def _is_done(listed: Listed, unlabelled: Collection[str]) -> bool:
    """Only if its source says so, or is a complete set of labels."""
    if listed.lost or listed.unfinished or not listed.says_all:
        return False
    return not unlabelled if listed.own.done is None else listed.own.done


def _open_labels(listing: Listing, listed: Listed) -> Collection[str]:
    """Those of which the photo may have objects that have no shape."""
    names = listing.shared_lookup(categories_of(listing, listed))
    if None in listed.lost or listed.unfinished or not listed.says_all:
        return AllBut(names, ())
    gaps = (*listed.own.unlabelled, *filter(None, listed.lost))
    complete = listed.looked_for if listed.own.complete is None else listed.own.complete
    return gaps if complete is None else AllBut(names, set(complete).difference(gaps))


def _around(shapes: Sequence[Shape]) -> Frame:
    right, bottom = (max([1, *(math.ceil(shape.box[n]) for shape in shapes)]) for n in (2, 3))
    return Frame(right, bottom)
