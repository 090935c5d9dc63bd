"""Labels that were made for another frame than their photo turns out to have."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.records.labels import (
    EXTENSION_KEY,
    LabelledPhoto,
    PlaneAnnotation,
    Points,
    Shape,
    as_points,
)
from epviewer.util.messages import Messages

RELATIVE_FRAME = Frame(1000, 1000)


class UnsizedReason(StrEnum):
    """Why the frame of a photo that has not been seen is only a stand-in."""

    UNKNOWN = "unknown"  # the labels are in pixels, and the frame just holds them
    RELATIVE = "relative"  # they are shares of the photo's sides, drawn in RELATIVE_FRAME


@dataclass(frozen=True)
class Reframing:
    frame: Frame  # the photo's own, upright
    orientation: int = 1  # the EXIF orientation that the labels have ignored
    scale: tuple[float, float] = (1, 1)

    @property
    def moves_points(self) -> bool:
        return (self.orientation, self.scale) != (1, (1, 1))

    def apply_to_photo(self, photo: LabelledPhoto) -> LabelledPhoto:
        if not self.moves_points and photo.frame == self.frame and "unsized" not in photo.extension:
            return photo
        shapes = tuple(map(self.apply_to_shape, photo.shapes))
        plane = photo.plane and self.apply_to_plane(photo.plane)
        attributes = {
            **photo.attributes,
            EXTENSION_KEY: {k: v for k, v in photo.extension.items() if k != "unsized"},
        }
        return replace(photo, frame=self.frame, shapes=shapes, plane=plane, attributes=attributes)

    def apply_and_note(self, photo: LabelledPhoto, remarks: Messages) -> LabelledPhoto:
        if self.orientation != 1:
            remarks.add_note("photo", "whose labels were turned upright with it", str(photo.path))
        if self.scale != (1, 1) and not photo.extension.get("unsized"):
            remarks.add_note("photo", "whose labels were rescaled to its size", str(photo.path))
        return self.apply_to_photo(photo)

    def apply_to_shape(self, shape: Shape) -> Shape:
        if not self.moves_points:
            return shape
        moved = shape.with_parts(map(self._moved, shape.parts))
        if keypoints := self._moved_keypoints(shape.attributes.get("keypoints")):
            moved = replace(moved, attributes={**shape.attributes, "keypoints": keypoints})
        return moved

    def apply_to_plane(self, plane: PlaneAnnotation) -> PlaneAnnotation:
        corners, span = (as_points(self._moved(points)) for points in (plane.corners, plane.span))
        return replace(plane, corners=corners, span=span)

    def _moved_keypoints(self, values: object) -> list[float]:
        """COCO's x, y and visibility of each. One that is not labelled stays at the origin."""
        if not isinstance(values, list) or len(values) % 3:
            return []
        if not all(isinstance(value, int | float) for value in values):
            return []
        moved = list(values)
        for start in range(0, len(values), 3):
            x, y, visibility = values[start : start + 3]
            if visibility:
                moved[start : start + 2] = self._moved(((x, y),))[0].tolist()
        return moved

    def _moved(self, points: Points) -> Floats:
        moved: Floats = np.reshape(points, (-1, 2)) * self.scale
        if self.orientation == 1:
            return moved
        flips = [self.orientation in (6, 7), self.orientation in (7, 8)]
        far = self.frame.width, self.frame.height
        return np.asarray(np.where(flips, far - moved[:, ::-1], moved[:, ::-1]))


def find_reframing(
    labelled: Frame, unsized: str | None, frame: Frame, orientation: int, rescale: bool = False
) -> Reframing | None:
    """None if labels of that frame cannot be this photo's.

    With `rescale`, the photo may have been resized. One of other proportions may as well have been
    cropped or padded, so it never fits.
    """
    stored = Frame(frame.height, frame.width) if orientation > 4 else frame
    if unsized == UnsizedReason.RELATIVE:
        return Reframing(frame, 1, (frame.width / labelled.width, frame.height / labelled.height))
    if unsized:
        turned = _holds(stored, labelled) and not _holds(frame, labelled)
        return Reframing(frame, orientation if turned else 1)
    if labelled == frame:
        return Reframing(frame)
    if labelled == stored:
        return Reframing(frame, orientation)
    for unturned, turn in ((frame, 1), (stored, orientation)):
        if rescale and has_same_aspect(labelled, unturned):
            scale = unturned.width / labelled.width, unturned.height / labelled.height
            return Reframing(frame, turn, scale)
    return None


def has_same_aspect(one: Frame, other: Frame) -> bool:
    """Whether the two have the same proportions, but for the smaller's rounding to a pixel."""
    small, large = sorted((one, other), key=lambda frame: frame.long_side)
    factor = small.long_side / large.long_side
    misfit = max(abs(large.width * factor - small.width), abs(large.height * factor - small.height))
    return misfit <= 1


def _holds(frame: Frame, extent: Frame) -> bool:
    """Labels often stray a little over the edge."""
    return extent.width <= 1.02 * frame.width and extent.height <= 1.02 * frame.height
