"""The one image decoder. Every photo comes out upright, as 8-bit sRGB."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from epviewer.geometry.arrays import Pixels
from epviewer.geometry.frame import Frame
from epviewer.scene.errors import UserError, cause

SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".avif"),
    *(".heic", ".heif", ".tif", ".tiff", ".bmp", ".gif"),
)
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
MOST_MEGAPIXELS = 120

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # read_photo has its own limit, with its own message


@dataclass(frozen=True, eq=False)
class Photo:
    path: Path
    pixels: Pixels  # (height, width, 3)

    @property
    def frame(self) -> Frame:
        return Frame(self.pixels.shape[1], self.pixels.shape[0])


def read_photo(path: Path) -> Photo:
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MOST_MEGAPIXELS * 1e6:
                size = f"{image.width} x {image.height} pixels"
                raise UserError(f"{path}: {size} is over the limit of {MOST_MEGAPIXELS} megapixels")
            ImageOps.exif_transpose(image, in_place=True)
            return Photo(path, np.asarray(_as_srgb(image)))
    except UnidentifiedImageError as error:
        raise UserError(f"{path}: not an image that epviewer can read") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        damage = "" if getattr(error, "errno", None) else "the image is damaged or cut short: "
        raise UserError(f"{path}: {damage}{cause(error)}") from error


def photos_in(folder: Path) -> list[Path]:
    """The photos of a folder and its subfolders, in order, without hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )


def _as_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip at 255
        image = Image.fromarray((np.clip(np.asarray(image), 0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    if profile and image.mode in ("RGB", "CMYK"):
        try:
            srgb = ImageCms.createProfile("sRGB")
            managed = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
            image = managed or image
        except ImageCms.PyCMSError:
            pass  # a profile that does not fit the pixels says nothing about them
    return image if image.mode == "RGB" else image.convert("RGB")
