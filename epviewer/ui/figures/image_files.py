"""Whatever can be painted, as a PNG, an SVG or a PDF file; and several such as an animation."""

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

PagePaintCallback = Callable[[QPainter], object]


def render_to_image(size: QSize, paint: PagePaintCallback, density: float = 1) -> QImage:
    image = QImage(size * density, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(density)
    image.fill(QColor(style.BACKGROUND))
    with QPainter(image) as painter:
        paint(painter)
    return image


def save_image(path: Path, size: QSize, paint: PagePaintCallback, density: float = 1) -> None:
    """The suffix gives the format. In SVG and PDF, lines and words stay lines and words."""
    kind = IMAGE_FORMATS[path.suffix.lower()]
    content = QBuffer()
    content.open(QBuffer.OpenModeFlag.WriteOnly)
    if kind == "PNG":
        render_to_image(size, paint, density).save(content, "PNG")  # type: ignore[call-overload]
    else:
        page = _svg(content, size) if kind == "SVG" else _pdf(content, size)
        with QPainter(page) as painter:
            painter.fillRect(QRect(0, 0, size.width(), size.height()), QColor(style.BACKGROUND))
            paint(painter)
    with atomic_write(path) as draft:
        draft.write_bytes(content.data().data())


def save_animation(path: Path, frames: Iterable[QImage], milliseconds: list[int]) -> None:
    def as_pillow(frame: QImage) -> Image.Image:
        size = frame.width(), frame.height()
        image = Image.frombytes("RGB", size, bytes(frame.constBits()), "raw", "BGRX")
        return _in_256_colours(image) if path.suffix.lower() == ".gif" else image

    images = map(as_pillow, frames)
    with atomic_write(path) as draft:
        next(images).save(draft, save_all=True, append_images=images, duration=milliseconds, loop=0)


def _in_256_colours(image: Image.Image) -> Image.Image:
    """The thin lines' colours are too rare to be chosen, so they are given a place."""
    own = [
        part for colour in (*PALETTE, *style.LEVEL_COLOURS) for part in ImageColor.getrgb(colour)
    ]
    palette = image.reduce(2).quantize(256 - len(own) // 3)
    palette.putpalette([*own, *(palette.getpalette() or ())][: 3 * 256])
    return image.quantize(palette=palette, dither=Image.Dither.NONE)


def _svg(content: QBuffer, size: QSize) -> QSvgGenerator:
    page = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # which can clip
    page.setOutputDevice(content)
    page.setSize(size)
    page.setViewBox(QRect(0, 0, size.width(), size.height()))
    page.setResolution(DPI)
    page.setTitle("epviewer")
    page.setDescription("")
    return page


def _pdf(content: QBuffer, size: QSize) -> QPdfWriter:
    page = QPdfWriter(content)
    inches = QSizeF(size) / DPI
    page.setResolution(DPI)
    page.setPageSize(
        QPageSize(inches, QPageSize.Unit.Inch, "", QPageSize.SizeMatchPolicy.ExactMatch)
    )
    page.setPageMargins(QMarginsF())
    page.setCreator("epviewer")
    return page
