"""The layout of every figure: a title, panels in rows, and a legend.

Lengths are in page units, in which text is `primitives.SMALL_FONT` high. So the window's painting
functions, which count in pixels, give text of the chosen size in points at any width.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetricsF

from epviewer.records.paper import FigureError, PageOptions
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.page_painter import PagePainter
from epviewer.ui.paper.fonts import page_font
from epviewer.ui.paper.legend import LegendItem, lay_out_legend

POINTS_PER_MILLIMETRE = 72 / 25.4
MARGIN = 1  # for the half of a line that lies outside its panel
GAP = 7  # between panels
TEXT_PADDING = 2  # below a title
MIN_PANEL_WIDTH = 60
WRAPPED_TEXT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom | Qt.TextFlag.TextWordWrap


@dataclass(frozen=True)
class Ink:
    """The colours of what is not on a photo."""

    ground: str
    text: str
    faint: str  # grid lines, and the tracks of bars


LIGHT_INK = Ink(ground="#ffffff", text="#000000", faint="#e2e2e2")
DARK_INK = Ink(ground=style.BACKGROUND, text=style.TEXT, faint="#3a3e46")


@dataclass(frozen=True)
class Panel:
    """One picture of a figure."""

    title: str
    paint: Callable[[PagePainter, QSizeF, Ink], None]  # from the origin, in a rectangle of the size


@dataclass(frozen=True, kw_only=True)
class SheetContent:
    """What a figure shows. All its panels are of one size."""

    panels: Sequence[Panel]
    legend: Sequence[Sequence[LegendItem]]  # in groups, which stay on one line if they can
    aspect: float  # a panel's height over its width,
    extra_height: float = 0  # and what it needs besides, for text
    readable_width: float  # of a panel: the columns are chosen so that none is narrower
    row_length: int | None = None  # of panels that belong in one row, if they fit there


class Sheet:
    """A figure's content, laid out for a page. Qt's application must exist."""

    def __init__(self, content: SheetContent, page: PageOptions) -> None:
        self.page = page
        self._content = content
        self._ink = DARK_INK if page.is_dark else LIGHT_INK
        self._metrics = QFontMetricsF(page_font())
        self.points_per_unit = page.font_size / primitives.SMALL_FONT
        width = page.width * POINTS_PER_MILLIMETRE / self.points_per_unit
        inner_width = width - 2 * MARGIN

        self._columns = min(page.columns or self._choose_columns(inner_width), len(content.panels))
        panel_width = (inner_width + GAP) / self._columns - GAP
        if panel_width < MIN_PANEL_WIDTH:
            raise FigureError(
                f"{page.width:g} mm is too narrow for this figure with text of "
                f"{page.font_size:g} points; make it wider, or have fewer columns or smaller text"
            )
        self._panel_size = QSizeF(panel_width, panel_width * content.aspect + content.extra_height)
        self._title_rect = QRectF(
            MARGIN, MARGIN, inner_width, self._text_height(page.title, inner_width)
        )
        self._panel_title_height = max(
            self._text_height(panel.title, panel_width) for panel in content.panels
        )
        last_panel = self._panel_corner(len(content.panels) - 1)
        bottom = last_panel.y() + self._panel_size.height()
        self._legend_corner = QPointF(MARGIN, bottom + TEXT_PADDING)
        groups = content.legend if page.has_legend else ()
        self._legend = lay_out_legend(groups, inner_width, self._metrics)
        if self._legend.height:
            bottom = self._legend_corner.y() + self._legend.height
        self.size = QSizeF(width, bottom + MARGIN)

    @property
    def size_in_points(self) -> QSizeF:
        return self.size * self.points_per_unit

    @property
    def millimetres(self) -> tuple[float, float]:
        """Its width and its height on paper."""
        return self.page.width, self.size_in_points.height() / POINTS_PER_MILLIMETRE

    @property
    def ground(self) -> QColor:
        return QColor(self._ink.ground)

    def paint(self, painter: PagePainter) -> None:
        """Paint it all, in page units from the origin, but for the ground."""
        painter.setFont(page_font())
        self._paint_text(painter, self._title_rect, self.page.title)
        title_height = self._panel_title_height
        title_rect = QRectF(0, -title_height, self._panel_size.width(), title_height)
        for index, panel in enumerate(self._content.panels):
            painter.save()
            painter.translate(self._panel_corner(index))
            self._paint_text(painter, title_rect, panel.title)
            panel.paint(painter, self._panel_size, self._ink)
            painter.restore()
        painter.translate(self._legend_corner)
        self._legend.paint(painter, self._ink.text)

    def _choose_columns(self, inner_width: float) -> int:
        """As many as stay readable, less any that would only leave the last row emptier."""
        content = self._content
        most = max(int((inner_width + GAP) // (content.readable_width + GAP)), 1)
        count = content.row_length or len(content.panels)
        return math.ceil(count / math.ceil(count / most))

    def _panel_corner(self, index: int) -> QPointF:
        row, column = divmod(index, self._columns)
        row_height = self._panel_title_height + self._panel_size.height() + GAP
        return QPointF(
            MARGIN + column * (self._panel_size.width() + GAP),
            self._title_rect.bottom() + self._panel_title_height + row * row_height,
        )

    def _text_height(self, text: str, width: float) -> float:
        if not text:
            return 0
        bounds = self._metrics.boundingRect(QRectF(0, 0, width, 0), WRAPPED_TEXT, text)
        return bounds.height() + TEXT_PADDING

    def _paint_text(self, painter: PagePainter, rect: QRectF, text: str) -> None:
        painter.setPen(QColor(self._ink.text))
        flags = WRAPPED_TEXT | Qt.TextFlag.TextDontClip
        painter.drawText(rect.adjusted(0, 0, 0, -TEXT_PADDING), flags, text)
