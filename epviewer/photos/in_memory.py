"""Photos that have no file: Pillow's images and arrays, and a decoded photo as a PNG's bytes."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from epviewer.geometry.frame import Frame
from epviewer.photos.bit_depth import to_8_bit
from epviewer.photos.decoder import PREVIEW_SIDE, Photo, as_srgb, check_size
from epviewer.photos.exif import ExifTags, read_exif_tags
from epviewer.photos.focal_length import build_focal_exif, focal_in_pixels
from epviewer.photos.orientation import apply_orientation
from epviewer.util.errors import UserError, cause

NAMELESS_PATH = Path("image")  # stands for the file of a photo that has none
CHANNEL_COUNTS = (1, 3, 4)  # grey, RGB, and RGB with opacity
PNG_COMPRESSION = 1  # of 9: the others take several times as long, and save a tenth


def photo_from_image(image: Image.Image) -> Photo:
    """An image as `read_photo` would give its file: upright and in sRGB. The image is unchanged."""
    path = Path(getattr(image, "filename", None) or NAMELESS_PATH)
    check_size(path, image.width, image.height)
    if not (image.width and image.height):
        raise ValueError("the image has no pixels")
    try:
        tags = read_exif_tags(image)
        copy = image.copy()
    except OSError as error:
        raise UserError(f"{path}: the image is damaged or cut short: {cause(error)}") from error
    is_upright = image.format == "TIFF"  # Pillow turns one as it loads it
    upright = copy if is_upright else apply_orientation(copy, tags.orientation)
    if upright.mode.startswith(("I", "F")):  # grey of over 8 bits
        upright = Image.fromarray(to_8_bit(np.asarray(upright)))
    decoded = as_srgb(upright, image.info.get("icc_profile"))
    frame = Frame(width=decoded.width, height=decoded.height)
    factor = max(frame.long_side // PREVIEW_SIDE, 1)
    focal = focal_in_pixels(tags, frame, lambda: decoded.reduce(factor))
    return Photo(path, np.asarray(decoded), focal)


def photo_from_array(array: NDArray[Any]) -> Photo:
    """An array of shape (height, width) or (height, width, channels), with red first.

    Other types than bytes are scaled as a file of high bit depth is, so floats may end at 1 or 255.
    """
    has_channels = array.ndim == 3 and array.shape[2] in CHANNEL_COUNTS
    if not (array.size and (array.ndim == 2 or has_channels)):
        raise ValueError(f"an image has the shape (height, width, 3), and not {array.shape}")
    if array.dtype.kind not in "uif":
        raise ValueError(f"an image holds integers or floats, and not {array.dtype}")
    if has_channels and array.shape[2] == 1:
        array = array[..., 0]
    samples = array if array.dtype == np.uint8 else to_8_bit(array)
    return photo_from_image(Image.fromarray(samples))


def encode_png(photo: Photo) -> bytes:
    """The photo's exact pixels, with its focal length and no other metadata."""
    exif = build_focal_exif(photo.focal, photo.frame, ExifTags())
    content = io.BytesIO()
    image = Image.fromarray(photo.pixels)
    image.save(content, "PNG", exif=exif.tobytes(), compress_level=PNG_COMPRESSION)
    return content.getvalue()
