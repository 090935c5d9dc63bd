"""Whether labels were drawn on a photo as EXIF turns it, where its size cannot tell.

Some tools show a photo upright, and others as it is stored. For a photo on its side, the size in
the labels says which. For one that is upside down, mirrored or square, it is the same either way,
so the source's other photos decide.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from epviewer.geometry.frame import Frame
from epviewer.records.labels import LabelledPhoto
from epviewer.records.reframing import FIRST_SIDEWAYS, UPRIGHT, Reframing, UnsizedReason
from epviewer.util.messages import Messages

UNDECIDED_NOTE = (
    "that EXIF turns or mirrors, whose labels were taken as upright; "
    "look at one, since they are misplaced if their tool ignored EXIF"
)


@dataclass(frozen=True)
class OrientedPhoto:
    """One photo of a source of labels."""

    as_read: LabelledPhoto  # as the source has it
    reframed: LabelledPhoto  # in the photo's upright frame, as far as the sizes tell
    orientation: int  # the EXIF tag of its file

    @property
    def has_swapped_sides(self) -> bool:
        """Whether its file stores it with another width than it has upright."""
        frame = self.reframed.frame
        return self.orientation >= FIRST_SIDEWAYS and frame.width != frame.height


def settle_orientations(photos: Sequence[OrientedPhoto], messages: Messages) -> list[LabelledPhoto]:
    """Each photo's labels, turned if the source shows that its tool ignored EXIF."""
    # Our own exports, which state each photo's hash, are always upright.
    are_turned = [
        one.orientation != UPRIGHT and "hash" not in one.as_read.extension for one in photos
    ]
    ignores_exif = {
        _is_landscape(photo.as_read.frame) != _is_landscape(photo.reframed.frame)
        for photo, is_turned in zip(photos, are_turned, strict=True)
        if is_turned and photo.has_swapped_sides and "unsized" not in photo.as_read.extension
    }
    return [
        _settle(photo, ignores_exif, messages) if is_turned else photo.reframed
        for photo, is_turned in zip(photos, are_turned, strict=True)
    ]


def _settle(photo: OrientedPhoto, ignores_exif: set[bool], messages: Messages) -> LabelledPhoto:
    """`ignores_exif` has what each of the source's sideways photos says of its tool."""
    labels = photo.reframed
    is_relative = photo.as_read.extension.get("unsized") == UnsizedReason.RELATIVE
    is_told_by_size = photo.has_swapped_sides and not is_relative
    if is_told_by_size or ignores_exif == {False} or not (labels.shapes or labels.plane):
        return labels
    if ignores_exif == {True} and not photo.has_swapped_sides:
        return Reframing(labels.frame, photo.orientation).apply_and_note(labels, messages)
    messages.add_note("photo", UNDECIDED_NOTE, str(labels.path))
    return labels


def _is_landscape(frame: Frame) -> bool:
    return frame.width > frame.height
