"""Text, bars and boxes, painted on the dark ground. The same calls serve a window and a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPaintEngine, QPainter, QPen

from epviewer.geometry.arrays import Floats, Pixels
from epviewer.ui import style

ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ALIGN_CENTRE = Qt.AlignmentFlag.AlignCenter
SMALL_FONT = 11
NORMAL_FONT = 13  # pixels of type
LINE_HEIGHT = 16  # of a row of small type
CAPTION_HEIGHT = 14
VECTOR_PIXEL_RATIO = 2.0
HALO = QColor(0, 0, 0, 110)

Hotspots = list[tuple[QRectF, int]]  # places that can be pointed at, and what each stands for


def cached_pen(colour: QColor | str, width: float, dashed: bool = False) -> QPen:
    """It is shared, so leave it as it is."""
    return _pen(colour if isinstance(colour, str) else colour.rgba(), width, dashed)


@lru_cache(1024)
def _pen(colour: str | int, width: float, dashed: bool) -> QPen:
    ink = QColor(colour) if isinstance(colour, str) else QColor.fromRgba(colour)
    result = QPen(ink, width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
    result.setCosmetic(True)
    result.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    return result


def is_vector(painter: QPainter) -> bool:
    return painter.paintEngine().type() is not QPaintEngine.Type.Raster


def device_pixel_ratio(painter: QPainter) -> float:
    """How many pixels a picture should have for each of the painter's."""
    return VECTOR_PIXEL_RATIO if is_vector(painter) else painter.device().devicePixelRatioF()


def to_qrect(box: Floats) -> QRectF:
    x0, y0, x1, y1 = box.tolist()
    return QRectF(x0, y0, x1 - x0, y1 - y0)


def set_font(painter: QPainter, size: int, bold: bool = False) -> None:
    font = painter.font()
    if (font.pixelSize(), font.bold()) != (size, bold):
        font.setPixelSize(size)
        font.setBold(bold)
        painter.setFont(font)


def draw_text(
    painter: QPainter,
    rect: QRectF,
    words: str,
    colour: str = style.TEXT,
    align: Qt.AlignmentFlag = ALIGN_LEFT,
    size: int = SMALL_FONT,
    bold: bool = False,
) -> float:
    """One line, shortened if need be. Returns its width."""
    set_font(painter, size, bold)
    painter.setPen(cached_pen(colour, 1))
    metrics = painter.fontMetrics()
    if (width := metrics.horizontalAdvance(words)) > rect.width():
        words = metrics.elidedText(words, Qt.TextElideMode.ElideRight, int(rect.width()))
    painter.drawText(rect, align | Qt.TextFlag.TextSingleLine, words)
    return min(width, rect.width())


def draw_caption(painter: QPainter, words: str, at: QPointF, colour: str) -> None:
    """On a plate whose top left corner is at a point."""
    set_font(painter, SMALL_FONT)
    plate = QRectF(
        at.x(), at.y(), painter.fontMetrics().horizontalAdvance(words) + 6, CAPTION_HEIGHT
    )
    painter.fillRect(plate, style.translucent(colour, 0.85))
    painter.setPen(QColor("black" if QColor(colour).lightness() > 95 else "white"))
    painter.drawText(plate, ALIGN_CENTRE, words)


def draw_box(
    painter: QPainter, rect: QRectF, colour: QColor | str, width: float = 2, dashed: bool = False
) -> None:
    """With a dark edge that keeps it visible on any photo."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    rect = rect.intersected(QRectF(-50, -50, 1e4, 1e4))  # far larger ones take long to dash
    for one in (cached_pen(HALO, width + 2), cached_pen(colour, width, dashed)):
        painter.setPen(one)
        painter.drawRect(rect)


def draw_cross(painter: QPainter, at: QPointF) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    for one in (cached_pen(HALO, 4), cached_pen("white", 2)):
        painter.setPen(one)
        for arm in (QPointF(8, 0), QPointF(0, 8)):
            painter.drawLine(at - arm, at + arm)


def draw_arrow(painter: QPainter, start: QPointF, end: QPointF, colour: QColor) -> None:
    shaft = QLineF(end, start)
    barbs = [QLineF.fromPolar(9, shaft.angle() + turn).translated(end) for turn in (-25, 25)]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for one in (
        cached_pen(style.translucent("black", colour.alphaF() / 2), 4),
        cached_pen(colour, 2),
    ):
        painter.setPen(one)
        painter.drawLines([shaft, *barbs])


def draw_rgba(painter: QPainter, rect: QRectF, colours: Pixels) -> None:
    """Stretch an array of red, green, blue and opacity, the colours already multiplied by it."""
    colours = np.ascontiguousarray(colours)
    height, width, _ = colours.shape
    image = QImage(
        colours.data, width, height, 4 * width, QImage.Format.Format_RGBA8888_Premultiplied
    )
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(rect, image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))


@dataclass(frozen=True)
class BarRow:
    name: str
    fraction: float
    colour: str
    value_text: str
    previous_fraction: float | None = None  # drawn as a thin bar above it


class ColumnPainter:
    """Lays things out from the top of a rectangle down."""

    def __init__(self, painter: QPainter, rect: QRectF, themed: bool = False) -> None:
        """If `themed`, it is on the theme's ground, and adapts its colours to that."""
        self.painter = painter
        self.remaining = QRectF(rect)
        self._themed = themed

    def sub_column(self, rect: QRectF) -> "ColumnPainter":
        return ColumnPainter(self.painter, rect, self._themed)

    def themed_colour(self, colour: str) -> str:
        return style.themed(colour) if self._themed else colour

    def take_row(self, height: float) -> QRectF:
        taken = QRectF(self.remaining.x(), self.remaining.y(), self.remaining.width(), height)
        self.remaining.setTop(taken.bottom())
        return taken

    def draw_heading(self, words: str, aside: str = "") -> None:
        row = self.take_row(LINE_HEIGHT + 4)
        width = draw_text(
            self.painter, row, words, self.themed_colour(style.TEXT), size=NORMAL_FONT, bold=True
        )
        draw_text(
            self.painter,
            row.adjusted(width + 10, 0, 0, 0),
            aside,
            self.themed_colour(style.MUTED),
            ALIGN_RIGHT,
        )

    def draw_note(self, words: str, aside: str = "") -> None:
        row = self.take_row(LINE_HEIGHT)
        faint = self.themed_colour(style.MUTED)
        width = draw_text(self.painter, row, aside, faint, ALIGN_RIGHT) if aside else 0
        draw_text(self.painter, row.adjusted(0, 0, -width, 0), words, faint)

    def draw_paragraph(
        self, words: str, lines: int = 1, colour: str = style.TEXT, size: int = NORMAL_FONT
    ) -> None:
        """It takes at least `lines`, so that what follows holds still from step to step."""
        set_font(self.painter, size)
        self.painter.setPen(QColor(self.themed_colour(colour)))
        used = self.painter.drawText(self.remaining, Qt.TextFlag.TextWordWrap, words)
        self.take_row(max(used.height(), lines * self.painter.fontMetrics().lineSpacing()) + 3)

    def draw_bars(
        self, bars: Sequence[BarRow], names: float, values: float = 32, height: float = LINE_HEIGHT
    ) -> list[QRectF]:
        """`names` and `values` are the widths of those columns."""
        rows = [self.take_row(height) for _ in bars]
        text, faint, panel = map(self.themed_colour, (style.TEXT, style.MUTED, style.PANEL))
        for bar, row in zip(bars, rows, strict=True):
            draw_text(
                self.painter,
                QRectF(row.x(), row.y(), names - 5, height),
                bar.name,
                text,
                ALIGN_RIGHT,
            )
            draw_text(self.painter, row, bar.value_text, faint, ALIGN_RIGHT)
            track = row.adjusted(names, 3, -values, -3)
            self.painter.fillRect(track, QColor(panel))
            if bar.previous_fraction is not None:
                old = QRectF(
                    track.x(),
                    track.y(),
                    bar.previous_fraction * track.width(),
                    track.height() * 0.4,
                )
                self.painter.fillRect(old, QColor(faint))
                track.setTop(old.bottom() + 1)
            track.setWidth(min(bar.fraction, 1) * track.width())
            self.painter.fillRect(track, QColor(bar.colour))
        return rows


@dataclass(frozen=True)
class LegendEntry:
    """An entry of a legend."""

    text: str
    colour: str | None = None
    dashed: bool = False
    colour_ramp: Pixels | None = None  # colours, as for `draw_rgba`


def category_legend(names: Iterable[str]) -> list[LegendEntry]:
    return [LegendEntry(name, style.category_colour(number)) for number, name in enumerate(names)]


def draw_legend(painter: QPainter, rect: QRectF, groups: Sequence[Sequence[LegendEntry]]) -> None:
    """A group goes on the next line if it does not fit on this one."""
    set_font(painter, SMALL_FONT)
    x = rect.x()
    y = rect.y()
    metrics = painter.fontMetrics()
    for group in groups:
        marks = [62 if key.colour_ramp is not None else 14 * bool(key.colour) for key in group]
        widths = [
            m + metrics.horizontalAdvance(k.text) + 7 for m, k in zip(marks, group, strict=True)
        ]
        if x > rect.x() and x + sum(widths) > rect.right() + 7:
            x, y = rect.x(), y + LINE_HEIGHT
        for key, mark, width in zip(group, marks, widths, strict=True):
            swatch = QRectF(x + 1, y + 4, mark - 5, 9)
            if key.colour_ramp is not None:
                draw_rgba(painter, swatch, key.colour_ramp)
            elif key.colour:
                draw_box(painter, swatch, key.colour, 1 if key.dashed else 2, key.dashed)
            draw_text(painter, QRectF(x + mark, y, width, LINE_HEIGHT), key.text, style.MUTED)
            x += width
        x += 14
