"""Masks. A shape is a mask's outline, and keeps its run lengths (RLE) until it is edited."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pycocotools.mask
import shapely
from PIL import Image

from epviewer.formats.common.parsing import check_vertex_count, parse_frame
from epviewer.formats.common.run_lengths import cropped_mask, decompress_counts
from epviewer.geometry.arrays import Bools
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import open_image
from epviewer.records.labels import Points, Shape, ShapeKind, as_points

SIMPLIFY_TOLERANCE = 0.75  # pixels: just enough to straighten a staircase
_MAX_UNSIMPLIFIED_VERTICES = 8
_MIN_CONTOUR_VERTICES = 4  # those of a single pixel


def mask_to_shape(label: str, mask: Bools, left: int, top: int, frame: Frame | None) -> Shape:
    """The polygon around a (height, width) mask whose first pixel is at `left`, `top`.

    It keeps the mask's run lengths if the mask lies inside `frame`. Raises ValueError.
    """
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if not width:
        raise ValueError("its mask is empty")
    mask = mask[y : y + height, x : x + width]
    left += x
    top += y
    right = left + width
    bottom = top + height
    parts = _trace_outlines(mask, left, top)
    original: dict[str, Any] = {
        "box": [float(side) for side in (left, top, right, bottom)],
        "area": int(mask.sum()),
    }
    if frame and min(left, top) >= 0 and right <= frame.width and bottom <= frame.height:
        full_mask = np.zeros((frame.height, frame.width), np.uint8, order="F")
        full_mask[top:bottom, left:right] = mask
        rle: Any = pycocotools.mask.encode(full_mask)
        original["segmentation"] = {"size": rle["size"], "counts": rle["counts"].decode()}
    return Shape(label, ShapeKind.POLYGON, parts, original=original)


def _trace_outlines(mask: Bools, left: int, top: int) -> tuple[Points, ...]:
    """They follow the pixels' outer edges, so they have no holes."""
    # OpenCV traces the centres of pixels. At twice the size, those round to the corners of ours.
    doubled = mask.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    check_vertex_count(_MIN_CONTOUR_VERTICES * len(contours))
    parts = []
    for contour in reversed(contours):
        ring = shapely.linearrings((contour[:, 0] + 1) // 2 + (left, top))
        tolerance = SIMPLIFY_TOLERANCE if len(contour) > _MAX_UNSIMPLIFIED_VERTICES else 0.0
        ring = shapely.simplify(ring, tolerance)
        parts.append(as_points(shapely.get_coordinates(ring)[:-1]))
    check_vertex_count(sum(map(len, parts)))
    return tuple(parts)


def decode_rle(rle: Mapping[str, Any]) -> tuple[Bools, int, int]:
    """Decode COCO's run lengths, compressed or not. Raises ValueError.

    Returns the mask cropped to its box, and that box's left and top in pixels.
    """
    counts = rle.get("counts")
    size = rle.get("size")
    frame = None
    if isinstance(size, list) and len(size) == 2:
        frame = parse_frame(width=size[1], height=size[0])
    if not frame:
        raise ValueError("its mask has no size")
    if isinstance(counts, list):
        if not all(type(count) is int and count >= 0 for count in counts):
            raise ValueError("its mask's run lengths are not whole numbers")
    else:
        counts = decompress_counts(counts).tolist()
    if sum(counts) != frame.width * frame.height or min(counts) < 0:
        raise ValueError("its mask's run lengths do not add up to its size")
    return cropped_mask(np.array(counts), frame.height)


def stored_mask(shape: Shape) -> tuple[Bools, int, int] | None:
    """The mask that a shape was imported from, as `decode_rle` gives it, if it still has one."""
    try:
        mask, left, top = decode_rle(shape.original["segmentation"])
    except (KeyError, ValueError):
        return None
    return (mask, left, top) if mask.size else None


def read_mask(file: Path, content: bytes | None = None) -> Bools:
    """Read a (height, width) mask from an image whose background is transparent or else black.

    If the image's `content` is given, `file` only names it in errors.
    """
    with open_image(file, content) as image:
        pixels = np.asarray(image.convert("RGBA"))
    is_opaque = pixels[..., 3] > 0
    return np.asarray(pixels[..., :3].any(axis=-1) if is_opaque.all() else is_opaque)


def encode_base64_png(mask: Bools) -> str:
    png = io.BytesIO()
    Image.fromarray(mask.astype(np.uint8)).save(png, "PNG")
    return base64.b64encode(png.getvalue()).decode()
