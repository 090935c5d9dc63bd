"""Masks. A shape is a mask's outline, and keeps its run lengths, as COCO's, until it is edited."""

import base64
import io
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pycocotools.mask
import shapely
from PIL import Image

from epviewer.formats.common.parsing import check_vertex_count, parse_frame
from epviewer.geometry.arrays import Bools
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import open_image
from epviewer.records.labels import Shape, ShapeKind, as_points

SIMPLIFY_TOLERANCE = 0.75  # pixels: just enough to straighten a staircase
_PACKED = re.compile(r"(?:[P-o]{0,6}[0-O])++")  # pycocotools would read past the end of other text


def mask_to_shape(label: str, mask: Bools, left: int, top: int, frame: Frame | None) -> Shape:
    """Its parts follow the pixels' outer edges, so they have no holes."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if not width:
        raise ValueError("its mask is empty")
    mask = mask[y : y + height, x : x + width]
    left = left + x
    top = top + y
    # OpenCV traces the centres of pixels. At twice the size, those round to the corners of ours.
    doubled = mask.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    check_vertex_count(4 * len(contours))
    parts = []
    for contour in contours[::-1]:
        ring = shapely.linearrings((contour[:, 0] + 1) // 2 + (left, top))
        ring = shapely.simplify(ring, SIMPLIFY_TOLERANCE * (len(contour) > 8))
        parts.append(as_points(shapely.get_coordinates(ring)[:-1]))
    check_vertex_count(sum(map(len, parts)))
    box = [left, top, left + width, top + height]
    original: dict[str, Any] = {"box": list(map(float, box)), "area": int(mask.sum())}
    if frame and min(left, top) >= 0 and box[2] <= frame.width and box[3] <= frame.height:
        whole = np.zeros((frame.height, frame.width), np.uint8, order="F")
        whole[top : top + height, left : left + width] = mask
        packed: Any = pycocotools.mask.encode(whole)
        original["segmentation"] = {"size": packed["size"], "counts": packed["counts"].decode()}
    return Shape(label, ShapeKind.POLYGON, tuple(parts), original=original)


def decode_rle(runs: Mapping[str, Any]) -> tuple[Bools, int, int]:
    """COCO's run lengths, packed or not, as the mask inside its box, with the left and the top."""
    counts = runs.get("counts")
    size = runs.get("size")
    frame = parse_frame(*size[::-1]) if isinstance(size, list) and len(size) == 2 else None
    if not frame:
        raise ValueError("its mask has no size")
    packed: Any = {"size": [frame.height, frame.width], "counts": counts}
    if isinstance(counts, list):
        if not all(type(count) is int and count >= 0 for count in counts):
            raise ValueError("its mask's run lengths are not whole numbers")
        if sum(counts) != frame.width * frame.height:
            raise ValueError("its mask's run lengths do not add up to its size")
        packed = pycocotools.mask.frPyObjects(packed, frame.height, frame.width)
    elif not (isinstance(counts, str) and _PACKED.fullmatch(counts)):
        raise ValueError("its mask's run lengths are damaged")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # from NumPy 2
        whole = pycocotools.mask.decode(packed)
    if np.count_nonzero(whole) != pycocotools.mask.area(packed):
        raise ValueError("its mask's run lengths do not add up to its size")
    top, left, height, width = cv2.boundingRect(whole.T)
    return whole[top : top + height, left : left + width].astype(bool), left, top


def stored_mask(shape: Shape) -> tuple[Bools, int, int] | None:
    try:
        found = decode_rle(shape.original["segmentation"])
    except (KeyError, ValueError):
        return None
    return found if found[0].size else None


def read_mask(file: Path, content: bytes | None = None) -> Bools:
    """From an image, in which the background is transparent or else black."""
    with open_image(file, content) as image:
        pixels = np.asarray(image.convert("RGBA"))
    opaque = pixels[..., 3] > 0
    return np.asarray(pixels[..., :3].any(axis=-1) if opaque.all() else opaque)


def encode_base64_png(mask: Bools) -> str:
    Image.fromarray(mask.astype(np.uint8)).save(png := io.BytesIO(), "PNG")
    return base64.b64encode(png.getvalue()).decode()
