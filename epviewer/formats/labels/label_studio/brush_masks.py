"""Label Studio's brush masks: the run lengths of an RGBA image's bytes, packed into bits.

The header has the count of values, the bits of one value, and four widths for a run's length. A
run has a flag, the choice of width and its length, and then one value to repeat or all its values.
"""

import numpy as np

from epviewer.geometry.arrays import Bools
from epviewer.geometry.frame import Frame

CHANNELS = 4  # of which the last, the opacity, is the mask
_DAMAGED = "its brush's run lengths are damaged"


class _Bits:
    """Reads numbers of any width from bytes, with the highest bit first."""

    def __init__(self, content: bytes) -> None:
        self._digits = bin(int.from_bytes(b"\1" + content))[3:]  # the 1 keeps the leading zeros
        self._position = 0

    def take(self, width: int) -> int:
        start = self._position
        self._position += width
        if self._position > len(self._digits):
            raise ValueError(_DAMAGED)
        return int(self._digits[start : self._position], 2)


def decode_brush_mask(packed: object, frame: Frame) -> Bools:
    """Raises ValueError."""
    if not isinstance(packed, list) or not all(type(byte) is int for byte in packed):
        raise ValueError(_DAMAGED)
    bits = _Bits(bytes(byte % 256 for byte in packed))
    total = bits.take(32)
    if total != frame.width * frame.height * CHANNELS:
        raise ValueError("its mask is not of the photo's size")
    value_width = bits.take(5) + 1
    length_widths = [bits.take(4) + 1 for _ in range(4)]

    values = []
    ends = [0]
    while ends[-1] < total:
        repeats = bits.take(1)
        length = bits.take(length_widths[bits.take(2)]) + 1
        for step in [length] if repeats else [1] * length:
            values.append(bits.take(value_width))
            ends.append(ends[-1] + step)
    pixels = np.diff(np.minimum(ends, total) // CHANNELS)  # whose opacity lies in each run
    opacities = np.array(values)
    painted = opacities > opacities[pixels > 0].max() / 2  # a stroke's edge is half transparent
    return np.repeat(painted, pixels).reshape(frame.height, frame.width)
