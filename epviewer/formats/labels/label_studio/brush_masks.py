"""Label Studio's brush masks: the run lengths of an RGBA image's bytes, packed into bits.

The header has the count of values, the bits of one value, and four widths for a run's length. A
run has a flag, the choice of width and its length, and then one value to repeat or all its values.
"""

import numpy as np

from epviewer.geometry.arrays import Bools
from epviewer.geometry.frame import Frame

CHANNELS = 4  # of which the last, the opacity, is the mask

# The widths of the fields, in bits. A width or a length is stored as one less than it is.
_VALUE_COUNT_BITS = 32
_VALUE_WIDTH_BITS = 5
_LENGTH_WIDTH_BITS = 4
_WIDTH_CHOICE_BITS = 2

_DAMAGED_MESSAGE = "its brush's run lengths are damaged"


class _BitReader:
    """Reads numbers of any width from bytes, with the highest bit first."""

    def __init__(self, content: bytes) -> None:
        self._digits = "".join(f"{byte:08b}" for byte in content)
        self._position = 0

    def read(self, bit_count: int) -> int:
        start = self._position
        self._position += bit_count
        if self._position > len(self._digits):
            raise ValueError(_DAMAGED_MESSAGE)
        return int(self._digits[start : self._position], 2)


def decode_brush_mask(packed: object, frame: Frame) -> Bools:
    """The (height, width) mask in a region's `rle`, a list of bytes. Raises ValueError."""
    if not isinstance(packed, list) or not all(type(byte) is int for byte in packed):
        raise ValueError(_DAMAGED_MESSAGE)
    bits = _BitReader(bytes(byte % 256 for byte in packed))
    value_count = bits.read(_VALUE_COUNT_BITS)
    if value_count != frame.width * frame.height * CHANNELS:
        raise ValueError("its mask is not of the photo's size")
    value_width = bits.read(_VALUE_WIDTH_BITS) + 1
    length_widths = [bits.read(_LENGTH_WIDTH_BITS) + 1 for _ in range(2**_WIDTH_CHOICE_BITS)]

    run_values = []
    run_ends = [0]
    while run_ends[-1] < value_count:
        is_repeated = bits.read(1)
        length_width = length_widths[bits.read(_WIDTH_CHOICE_BITS)]
        length = bits.read(length_width) + 1
        run_lengths = [length] if is_repeated else [1] * length
        for run_length in run_lengths:
            run_values.append(bits.read(value_width))
            run_ends.append(run_ends[-1] + run_length)

    # For each run, the number of pixels whose opacity lies in it.
    pixel_counts = np.diff(np.minimum(run_ends, value_count) // CHANNELS)
    opacities = np.array(run_values)
    full_opacity = opacities[pixel_counts > 0].max()
    is_painted = opacities > full_opacity / 2  # a stroke's edge is half transparent
    return np.repeat(is_painted, pixel_counts).reshape(frame.height, frame.width)
