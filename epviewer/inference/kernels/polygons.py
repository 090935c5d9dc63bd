"""Clipping and measuring polygons inside kernels, without allocating."""

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.jit import inline_kernel


@inline_kernel
def clip_to_half_plane(clip_buffer: Floats, count: int, a: float, b: float, c: float) -> int:
    """Clip the polygon `clip_buffer[0, :count]` to where a x + b y + c is positive, in place.

    Returns its new number of vertices. `clip_buffer[1]` is used as scratch.
    """
    kept_count = 0
    for i in range(count):
        j = (i + 1) % count
        at_start = a * clip_buffer[0, i, 0] + b * clip_buffer[0, i, 1] + c
        at_end = a * clip_buffer[0, j, 0] + b * clip_buffer[0, j, 1] + c
        if at_start >= 0 and kept_count < clip_buffer.shape[1]:
            clip_buffer[1, kept_count, 0] = clip_buffer[0, i, 0]
            clip_buffer[1, kept_count, 1] = clip_buffer[0, i, 1]
            kept_count += 1
        if at_start * at_end < 0 and kept_count < clip_buffer.shape[1]:
            fraction = at_start / (at_start - at_end)
            for axis in range(2):
                start, end = clip_buffer[0, i, axis], clip_buffer[0, j, axis]
                clip_buffer[1, kept_count, axis] = start + fraction * (end - start)
            kept_count += 1
    for i in range(kept_count):
        clip_buffer[0, i, 0], clip_buffer[0, i, 1] = clip_buffer[1, i, 0], clip_buffer[1, i, 1]
    return kept_count


@inline_kernel
def polygon_area(polygon: Floats, count: int) -> float:
    """The area within the first `count` vertices."""
    twice_area = 0.0
    for i in range(count):
        j = (i + 1) % count
        twice_area += polygon[i, 0] * polygon[j, 1] - polygon[j, 0] * polygon[i, 1]
    return abs(twice_area) / 2
