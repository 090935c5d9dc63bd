"""Moving labels that were made for another size or orientation than their photo has."""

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

# EXIF's orientations. Those from the first sideways one on swap width and height.
UPRIGHT = 1
FIRST_SIDEWAYS = 5
_FLIPS_X = (2, 3, 6, 7)  # after any swap of x and y
_FLIPS_Y = (3, 4, 7, 8)
_UNSCALED = (1, 1)
_MAX_OVERHANG = 1.02  # times the photo's side, since labels often stray a little over the edge


class UnsizedReason(StrEnum):
    """Why the frame of a photo that has not been seen is only a substitute."""

    UNKNOWN = "unknown"  # the labels are in pixels, and the frame just contains them
    RELATIVE = "relative"  # they are normalised coordinates, drawn in RELATIVE_FRAME


@dataclass(frozen=True)
class Reframing:
    """The map from the frame that labels were made in to their photo's: scale, then orient."""

    frame: Frame  # the photo's own, upright
    orientation: int = UPRIGHT  # the EXIF orientation that the labels have ignored
    scale: tuple[float, float] = _UNSCALED  # of x and of y

    @property
    def moves_points(self) -> bool:
        return self.orientation != UPRIGHT or self.scale != _UNSCALED

    def apply_to_photo(self, photo: LabelledPhoto) -> LabelledPhoto:
        """The photo with its shapes and its plane in the new frame, and no longer "unsized"."""
        if not self.moves_points and photo.frame == self.frame and "unsized" not in photo.extension:
            return photo
        extension = {key: value for key, value in photo.extension.items() if key != "unsized"}
        return replace(
            photo,
            frame=self.frame,
            shapes=tuple(map(self.apply_to_shape, photo.shapes)),
            plane=self.apply_to_plane(photo.plane) if photo.plane else None,
            attributes={**photo.attributes, EXTENSION_KEY: extension},
        )

    def apply_and_note(self, photo: LabelledPhoto, messages: Messages) -> LabelledPhoto:
        """As `apply_to_photo`, with a note for the user on what was done."""
        if self.orientation != UPRIGHT:
            messages.add_note("photo", "whose labels were turned upright with it", str(photo.path))
        if self.scale != _UNSCALED and not photo.extension.get("unsized"):
            messages.add_note("photo", "whose labels were rescaled to its size", str(photo.path))
        return self.apply_to_photo(photo)

    def apply_to_shape(self, shape: Shape) -> Shape:
        """The shape in the new frame, with its COCO keypoints, if it has any."""
        if not self.moves_points:
            return shape
        moved = shape.with_parts(map(self._move_points, shape.parts))
        if keypoints := self._move_keypoints(shape.attributes.get("keypoints")):
            moved = replace(moved, attributes={**shape.attributes, "keypoints": keypoints})
        return moved

    def apply_to_plane(self, plane: PlaneAnnotation) -> PlaneAnnotation:
        return replace(
            plane,
            corners=as_points(self._move_points(plane.corners)),
            span=as_points(self._move_points(plane.span)),
            edges=as_points(self._move_points(plane.edges)),
            lines=as_points(self._move_points(plane.lines)),
        )

    def _move_keypoints(self, values: object) -> list[float]:
        """Move COCO's triples of x, y and visibility. Empty if `values` is anything else."""
        if not isinstance(values, list) or len(values) % 3:
            return []
        if not all(isinstance(value, int | float) for value in values):
            return []
        moved = list(values)
        for start in range(0, len(values), 3):
            x, y, visibility = values[start : start + 3]
            if visibility:  # one that is not labelled stays at the origin
                moved[start : start + 2] = self._move_points(((x, y),))[0].tolist()
        return moved

    def _move_points(self, points: Points) -> Floats:
        scaled: Floats = np.array(points).reshape(-1, 2) * self.scale
        if self.orientation == UPRIGHT:
            return scaled
        swapped = scaled[:, ::-1] if self.orientation >= FIRST_SIDEWAYS else scaled
        size = self.frame.width, self.frame.height
        is_flipped = [self.orientation in _FLIPS_X, self.orientation in _FLIPS_Y]
        return np.asarray(np.where(is_flipped, size - swapped, swapped))


def find_reframing(
    labelled: Frame, unsized: str | None, frame: Frame, orientation: int, rescale: bool = False
) -> Reframing | None:
    """How labels made for the frame `labelled` map onto a photo. None if they cannot be its.

    `unsized` is the labels' `UnsizedReason`, if any. `frame` and `orientation` are the photo's.
    With `rescale`, the photo may have been resized. One of other proportions may as well have been
    cropped or padded, so it never fits.
    """
    stored = frame
    if orientation >= FIRST_SIDEWAYS:
        stored = Frame(width=frame.height, height=frame.width)

    if unsized == UnsizedReason.RELATIVE:
        return Reframing(frame, scale=_scale_between(labelled, frame))
    if unsized:
        if _contains(stored, labelled) and not _contains(frame, labelled):
            return Reframing(frame, orientation)
        return Reframing(frame)
    if labelled == frame:
        return Reframing(frame)
    if labelled == stored:
        return Reframing(frame, orientation)
    if rescale and has_same_aspect(labelled, frame):
        return Reframing(frame, scale=_scale_between(labelled, frame))
    if rescale and has_same_aspect(labelled, stored):
        return Reframing(frame, orientation, scale=_scale_between(labelled, stored))
    return None


def has_same_aspect(first: Frame, second: Frame) -> bool:
    """Whether the two have the same proportions, but for the smaller's rounding to a pixel."""
    small, large = sorted((first, second), key=lambda frame: frame.long_side)
    factor = small.long_side / large.long_side
    width_error = abs(large.width * factor - small.width)
    height_error = abs(large.height * factor - small.height)
    return max(width_error, height_error) <= 1


def _scale_between(source: Frame, target: Frame) -> tuple[float, float]:
    return target.width / source.width, target.height / source.height


def _contains(frame: Frame, extent: Frame) -> bool:
    return (
        extent.width <= _MAX_OVERHANG * frame.width
        and extent.height <= _MAX_OVERHANG * frame.height
    )
