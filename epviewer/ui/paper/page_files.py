"""A laid-out figure as a PDF, an SVG or a PNG, of its true size on paper."""

import base64
import math
import re
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QPointF, QRectF, QSize, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from epviewer.records.paper import FIGURE_FORMATS, FigureError
from epviewer.ui.painting.page_painter import PagePainter, SvgPagePainter
from epviewer.ui.paper.sheet import Sheet
from epviewer.util.files import atomic_write

POINTS_PER_INCH = 72
INCHES_PER_METRE = 1000 / 25.4
VECTOR_PIXEL_RATIO = 100.0  # so high that every image keeps all its pixels
MAX_PNG_MEGAPIXELS = 200
SVG_JPEG_QUALITY = 95
PNG_QUALITY = 65  # Qt's way to ask for less compression: a third of the time, and 4% more bytes


def save_sheet(path: Path, sheet: Sheet) -> None:
    """Write the figure, in the format that the suffix names."""
    image_format = FIGURE_FORMATS[path.suffix.lower()]
    if image_format == "PDF":
        content = _encode_pdf(sheet)
    elif image_format == "SVG":
        content = _encode_svg(sheet)
    else:
        content = encode_png(sheet, sheet.page.dpi)
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)


def encode_png(sheet: Sheet, dpi: float) -> bytes:
    return _encode_image(render_sheet(sheet, dpi), "PNG", PNG_QUALITY)


def render_sheet(sheet: Sheet, dpi: float) -> QImage:
    """The figure as pixels. The image knows its resolution."""
    size = (sheet.size_in_points * (dpi / POINTS_PER_INCH)).toSize()
    if size.width() * size.height() > MAX_PNG_MEGAPIXELS * 1e6:
        raise FigureError(
            f"the figure would have {size.width()} x {size.height()} pixels; lower its dpi, "
            "or write a PDF"
        )
    image = QImage(size, QImage.Format.Format_RGB32)
    image.fill(sheet.ground)
    pixels_per_unit = size.width() / sheet.size.width()
    painter = PagePainter(image, pixels_per_unit)
    with painter:
        painter.scale(pixels_per_unit, pixels_per_unit)
        sheet.paint(painter)
    image.setDotsPerMeterX(round(dpi * INCHES_PER_METRE))
    image.setDotsPerMeterY(round(dpi * INCHES_PER_METRE))
    return image


def _encode_pdf(sheet: Sheet) -> bytes:
    """Qt gives a page a whole number of points, so the width is within 0.18 mm of the chosen."""
    width = round(sheet.size_in_points.width())
    scale = width / sheet.size.width()
    page_size = QSizeF(width, math.ceil(scale * sheet.size.height()))
    buffer = _open_buffer()
    pdf = QPdfWriter(buffer)
    pdf.setResolution(POINTS_PER_INCH)
    pdf.setPageSize(
        QPageSize(page_size, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch)
    )
    pdf.setPageMargins(QMarginsF())
    pdf.setCreator("epviewer")
    pdf.setTitle(sheet.page.title)
    painter = PagePainter(pdf, VECTOR_PIXEL_RATIO)
    with painter:
        painter.fillRect(QRectF(QPointF(), page_size), sheet.ground)
        painter.scale(scale, scale)
        sheet.paint(painter)
    return bytes(buffer.data().data())


def _encode_svg(sheet: Sheet) -> bytes:
    view_box = QRectF(QPointF(), sheet.size)
    buffer = _open_buffer()
    svg = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # which can clip
    svg.setOutputDevice(buffer)
    svg.setSize(QSize(math.ceil(view_box.width()), math.ceil(view_box.height())))
    svg.setViewBox(view_box)
    svg.setResolution(POINTS_PER_INCH)
    svg.setTitle(sheet.page.title)
    svg.setDescription("")
    painter = SvgPagePainter(svg, VECTOR_PIXEL_RATIO)
    with painter:
        painter.fillRect(view_box, sheet.ground)
        sheet.paint(painter)

    # Qt can state only a size that is a whole number of its units, and only one font.
    text = bytes(buffer.data().data()).decode()
    width, height = sheet.millimetres
    size = f'<svg width="{width:g}mm" height="{height:g}mm"'
    text = re.sub(r'<svg width="[^"]*" height="[^"]*"', size, text, count=1)
    text = re.sub(r'font-family="([^"]*)"(?=[^<>]*>)', r'font-family="\1, sans-serif"', text)
    text = re.sub(r"<g [^<>]*>\s*</g>\s*", "", text)  # it starts a group at each change of pen
    return _embed_images(text, painter.placed_images).encode()


def _embed_images(svg: str, placed_images: Sequence[tuple[QRectF, QImage]]) -> str:
    """Put the images in the place of their stand-ins. Each is stored once, and then referred to."""
    names: dict[int, str] = {}
    definitions = []
    uses = []
    for rect, image in placed_images:
        if image.cacheKey() not in names:
            names[image.cacheKey()] = f"image{len(names)}"
            definitions.append(_image_element(names[image.cacheKey()], image))
        scales = f"{rect.width() / image.width():g} 0 0 {rect.height() / image.height():g}"
        transform = f"matrix({scales} {rect.x():g} {rect.y():g})"
        uses.append(f'<use xlink:href="#{names[image.cacheKey()]}" transform="{transform}"/>')
    svg = re.sub(r"<image [^<>]*/>", lambda _: uses.pop(0), svg)
    return svg.replace("<defs>", "\n".join(["<defs>", *definitions]), 1)


def _image_element(name: str, image: QImage) -> str:
    if image.hasAlphaChannel():
        media_type = "png"
        content = _encode_image(image, "PNG")
    else:
        media_type = "jpeg"
        content = _encode_image(image, "JPEG", SVG_JPEG_QUALITY)
    source = f"data:image/{media_type};base64,{base64.b64encode(content).decode()}"
    size = f'width="{image.width()}" height="{image.height()}"'
    return f'<image id="{name}" {size} xlink:href="{source}"/>'


def _encode_image(image: QImage, image_format: str, quality: int = -1) -> bytes:
    buffer = _open_buffer()
    image.save(buffer, image_format, quality)  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def _open_buffer() -> QBuffer:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    return buffer
