"""Resizing pictures for the networks."""

import cv2
import numpy as np

from epviewer.geometry.arrays import Pixels


def resize_pixels(pixels: Pixels, width: int, height: int) -> Pixels:
    """Resize a picture of shape (height, width, 3): by averaging down, and bicubically up."""
    # OpenCV averages blocks of two by two many times faster than it averages any other area.
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        even_height = pixels.shape[0] // 2 * 2
        even_width = pixels.shape[1] // 2 * 2
        half_size = even_width // 2, even_height // 2
        even_part = pixels[:even_height, :even_width]
        pixels = np.asarray(cv2.resize(even_part, half_size, interpolation=cv2.INTER_AREA))
    shrinks = width * height < pixels.shape[0] * pixels.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method))
