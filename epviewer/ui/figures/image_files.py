"""Saving whatever can be painted as a PNG, an SVG or a PDF file, and frames as an animation."""

from collections.abc import Callable, Iterable
from pathlib import Path

from PIL import Image, ImageColor
from PySide6.QtCore import QBuffer, QMarginsF, QRect, QSize, QSizeF
from PySide6.QtGui import QColor, QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from epviewer.records.labels import PALETTE
from epviewer.ui import style
from epviewer.util.files import atomic_write

IMAGE_FORMATS = {".png": "PNG", ".svg": "SVG", ".pdf": "PDF"}
ANIMATION_FORMATS = {".gif": "GIF", ".webp": "WebP"}
DPI = 96
GIF_COLOUR_COUNT = 256

PagePaintCallback = Callable[[QPainter], object]


def render_to_image(size: QSize, paint: PagePaintCallback, pixel_ratio: float = 1) -> QImage:
    """Return what `paint` draws on the dark background, with `pixel_ratio` times the pixels."""
    image = QImage(size * pixel_ratio, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(pixel_ratio)
    image.fill(QColor(style.BACKGROUND))
    with QPainter(image) as painter:
        paint(painter)
    return image


def save_image(path: Path, size: QSize, paint: PagePaintCallback, pixel_ratio: float = 1) -> None:
    """Save what `paint` draws, in the format that the suffix names.

    In an SVG or a PDF, lines and text stay vectors, and `pixel_ratio` does not matter.
    """
    image_format = IMAGE_FORMATS[path.suffix.lower()]
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if image_format == "PNG":
        render_to_image(size, paint, pixel_ratio).save(buffer, "PNG")  # type: ignore[call-overload]
    else:
        page = _svg_page(buffer, size) if image_format == "SVG" else _pdf_page(buffer, size)
        with QPainter(page) as painter:
            painter.fillRect(QRect(0, 0, size.width(), size.height()), QColor(style.BACKGROUND))
            paint(painter)
    with atomic_write(path) as temporary:
        temporary.write_bytes(buffer.data().data())


def save_animation(path: Path, frames: Iterable[QImage], milliseconds: list[int]) -> None:
    """Save a looping GIF or WebP, which shows each frame for its number of `milliseconds`."""
    images = map(_to_pillow, frames)
    if path.suffix.lower() == ".gif":
        images = map(_quantise_for_gif, images)
    with atomic_write(path) as temporary:
        first = next(images)
        first.save(temporary, save_all=True, append_images=images, duration=milliseconds, loop=0)


def _to_pillow(image: QImage) -> Image.Image:
    size = image.width(), image.height()
    return Image.frombytes("RGB", size, bytes(image.constBits()), "raw", "BGRX")


def _quantise_for_gif(image: Image.Image) -> Image.Image:
    """Reduce to a GIF's colours. Those of thin lines are too rare to be chosen, so are reserved."""
    reserved_colours = (*PALETTE, *style.LEVEL_COLOURS)
    channels = [channel for colour in reserved_colours for channel in ImageColor.getrgb(colour)]
    palette_image = image.reduce(2).quantize(GIF_COLOUR_COUNT - len(reserved_colours))
    channels += palette_image.getpalette() or ()
    palette_image.putpalette(channels[: 3 * GIF_COLOUR_COUNT])
    return image.quantize(palette=palette_image, dither=Image.Dither.NONE)


def _svg_page(buffer: QBuffer, size: QSize) -> QSvgGenerator:
    page = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # which can clip
    page.setOutputDevice(buffer)
    page.setSize(size)
    page.setViewBox(QRect(0, 0, size.width(), size.height()))
    page.setResolution(DPI)
    page.setTitle("epviewer")
    page.setDescription("")
    return page


def _pdf_page(buffer: QBuffer, size: QSize) -> QPdfWriter:
    page = QPdfWriter(buffer)
    inches = QSizeF(size) / DPI
    page.setResolution(DPI)
    page.setPageSize(
        QPageSize(inches, QPageSize.Unit.Inch, "", QPageSize.SizeMatchPolicy.ExactMatch)
    )
    page.setPageMargins(QMarginsF())
    page.setCreator("epviewer")
    return page
