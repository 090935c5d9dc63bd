"""Pixels of more than 8 bits, integer or floating-point, brought to 8 so that they can be seen."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import TiffImageFile

from epviewer.geometry.arrays import Pixels
from epviewer.photos.orientation import apply_orientation

OUTPUT_LEVELS = 256
# What white is. Sensors of 8, 10 or 12 bits save their values unscaled, in 16 bits or more.
INTEGER_WHITE_LEVELS = (2**8, 2**10, 2**12, 2**16, 2**31, 2**32)
FLOAT_WHITE_LEVELS = (1, *INTEGER_WHITE_LEVELS)
FLOAT_OVERSHOOT = 0.1  # of white, either way, as sharpening and resampling leave
FLOAT_OUTLIER_PERCENT = 0.1  # at either end, such as glints
NO_DATA_THRESHOLD = 1e30  # values beyond it mark pixels that are missing
MIN_BRIGHTNESS = 1 / 8  # of white, for the brightest pixel
COLOUR_CHANNELS = 3
MAX_12_BIT_HIGH_BYTE = 15  # the upper byte of a 12-bit value that is stored in 16

_PNG_DEPTH_OFFSET = 24  # of the byte that gives the bits of a sample
_TIFF_SEPARATE_PLANES = 2


def load_upright_8_bit(path: Path, image: Image.Image, orientation: int) -> Image.Image:
    """Load an opened image upright and in 8 bits, by OpenCV where Pillow would spoil it."""
    upright = apply_orientation(image, orientation)
    if needs_opencv_decoder(path, image):
        samples = decode_high_depth(path.read_bytes())
        if samples is not None:
            decoded = Image.fromarray(to_8_bit(samples))
            if image.format != "TIFF":  # the only format that OpenCV turns upright
                decoded = apply_orientation(decoded, orientation)
            if decoded.size == upright.size:
                return decoded
    if upright.mode.startswith(("I", "F")):  # grey of over 8 bits, which Pillow would clip at 255
        return Image.fromarray(to_8_bit(np.asarray(upright)))
    return upright


def needs_opencv_decoder(path: Path, image: Image.Image) -> bool:
    """Whether Pillow's reading of the samples is not to be trusted.

    Call `apply_orientation` on the image first.
    """
    if image.mode in ("I", "F"):
        return True  # it takes unsigned for signed, and some big-endian TIFFs for little-endian
    if image.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(image, TiffImageFile):
        depths = image.tag_v2.get(Base.BitsPerSample, ())
        is_16_bit = 16 in depths and not is_planar_high_depth(image.tag_v2)
    else:
        is_16_bit = image.format == "PNG" and _png_depth(path) == 16
    # Pillow keeps only the upper byte, which is all but empty for a 12-bit sensor.
    return is_16_bit and np.asarray(image)[..., :COLOUR_CHANNELS].max() <= MAX_12_BIT_HIGH_BYTE


def _png_depth(path: Path) -> int:
    with path.open("rb") as file:
        return file.read(_PNG_DEPTH_OFFSET + 1)[-1]


def is_planar_high_depth(tags: Mapping[int, Any]) -> bool:
    """Whether a TIFF has channels of over 8 bits, one after another. OpenCV jumbles those."""
    depths = tags.get(Base.BitsPerSample)
    is_high_depth_colour = isinstance(depths, tuple) and len(depths) > 1 and depths[0] > 8
    return is_high_depth_colour and tags.get(Base.PlanarConfiguration) == _TIFF_SEPARATE_PLANES


def to_8_bit(samples: NDArray[Any]) -> Pixels:
    """Scale samples of shape (height, width) or (height, width, channels) to 8 bits.

    Values in a usual range keep their brightness, and any other range is stretched to fit. NaN is
    black. A fourth channel is opacity, and has a range of its own.
    """
    if samples.ndim == 3 and samples.shape[2] > COLOUR_CHANNELS:
        colour = to_8_bit(samples[..., :COLOUR_CHANNELS])
        opacity = to_8_bit(samples[..., COLOUR_CHANNELS])
        return np.dstack([colour, opacity])
    black, white = _black_and_white(samples)
    with np.errstate(over="ignore", invalid="ignore"):
        levels = (samples.astype(np.float64) - black) * (OUTPUT_LEVELS / (white - black))
    return np.nan_to_num(levels, copy=False).clip(0, OUTPUT_LEVELS - 1).astype(np.uint8)


def decode_high_depth(content: bytes) -> NDArray[Any] | None:
    """The samples of a file that Pillow cannot read in full: grey, RGB or RGBA, at any depth."""
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        samples = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        return None
    if samples is None or samples.ndim == 2:
        return samples
    if samples.shape[2] < COLOUR_CHANNELS:
        return samples[..., 0]
    blue, green, red, *opacity = np.moveaxis(samples, 2, 0)
    return np.dstack([red, green, blue, *opacity])


def _black_and_white(samples: NDArray[Any]) -> tuple[float, float]:
    """The values that become black and white."""
    if np.issubdtype(samples.dtype, np.floating):
        valid = samples[np.abs(samples) < np.float64(NO_DATA_THRESHOLD)]
        if not valid.size:
            return 0, 1
        percentiles = [FLOAT_OUTLIER_PERCENT, 100 - FLOAT_OUTLIER_PERCENT]
        darkest, brightest = np.percentile(valid, percentiles).tolist()
        is_signed = darkest < -FLOAT_OVERSHOOT * brightest
        white_levels = [
            white for white in FLOAT_WHITE_LEVELS if brightest <= (1 + FLOAT_OVERSHOOT) * white
        ]
    else:
        darkest = float(samples.min())
        brightest = float(samples.max())
        is_signed = darkest < 0
        white_levels = [white for white in INTEGER_WHITE_LEVELS if brightest < white]
    is_flat = darkest == brightest
    if (
        white_levels
        and not is_signed
        and (is_flat or brightest >= MIN_BRIGHTNESS * white_levels[0])
    ):
        return 0, white_levels[0]
    if is_flat:
        return min(2 * darkest, 0), max(2 * darkest, 0)  # mid grey
    return darkest, brightest
