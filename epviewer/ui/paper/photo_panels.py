"""Panels that show the whole photo, under the layers of the Pursue view."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF
from PySide6.QtGui import QImage

from epviewer.records.paper import FigureError
from epviewer.ui import style
from epviewer.ui.painting.page_painter import PagePainter
from epviewer.ui.painting.plots import round_up_axis_limit
from epviewer.ui.painting.viewport import Viewport
from epviewer.ui.paper import map_bands
from epviewer.ui.paper.legend import ColourScale, LegendItem
from epviewer.ui.paper.sheet import Ink, Panel, SheetContent
from epviewer.ui.pursue.heatmap import Heatmap
from epviewer.ui.pursue.layers import legend_groups, paint_layers
from epviewer.ui.widgets.photo_view import PhotoPainter
from epviewer.workspace.pursue.snapshot import OverlayLayer, StepSnapshot

READABLE_SIDE = 165  # page units along a side of a square with the area of the smallest panel


def without_layers(snapshot: StepSnapshot, *layers: OverlayLayer) -> StepSnapshot:
    options = snapshot.display_options
    return replace(snapshot, display_options=replace(options, layers=options.layers - {*layers}))


class PhotoPanels:
    """Makes the panels of one figure, which share the photo's image and the map's scale."""

    def __init__(self, snapshots: Sequence[StepSnapshot]) -> None:
        """`snapshots` are of the figure's steps, and have the same display options."""
        self._snapshots = snapshots
        self._loaded_photo = snapshots[0].loaded_photo
        self._options = snapshots[0].display_options
        self._images: dict[tuple[int, ...], QImage] = {}  # by the shape of their pixels
        self._map_scale = None
        if OverlayLayer.HEATMAP in self._options.layers:
            self._map_scale = self._common_scale()

    def panel(
        self,
        title: str,
        snapshot: StepSnapshot,
        paint_front: Callable[[PhotoPainter], None] | None = None,
    ) -> Panel:
        """The photo with the snapshot's layers, and over those whatever `paint_front` paints."""
        return Panel(title, partial(self._paint, snapshot, paint_front))

    def content(
        self,
        panels: Sequence[Panel],
        legend: Sequence[Sequence[LegendItem]],
        readable_side: float = READABLE_SIDE,
        row_length: int | None = None,
    ) -> SheetContent:
        """A sheet of these panels. The map's scale goes before the rest of the legend."""
        frame = self._loaded_photo.photo.frame
        aspect = frame.height / frame.width
        return SheetContent(
            panels=panels,
            legend=[[self._map_scale], *legend] if self._map_scale else legend,
            aspect=aspect,
            readable_width=readable_side / math.sqrt(aspect),
            row_length=row_length,
        )

    def layers_legend(self) -> list[list[LegendItem]]:
        """The legend of the layers but for the map, with each entry that any step has."""
        groups: list[list[LegendItem]] = []
        for snapshot in self._snapshots:
            snapshot = without_layers(snapshot, OverlayLayer.HEATMAP)
            for group in legend_groups(snapshot, with_counts=len(self._snapshots) == 1):
                listed = [entry for earlier in groups for entry in earlier]
                groups.append([entry for entry in group if entry not in listed])
        return groups

    def _common_scale(self) -> ColourScale:
        """One scale for all the steps, so that their colours can be compared."""
        heatmaps = [Heatmap(snapshot) for snapshot in self._snapshots]
        grids = [heatmap.grid for heatmap in heatmaps if heatmap.grid is not None]
        if len(grids) < len(heatmaps):
            raise FigureError("this run has no map: its method uses no scene model")
        is_chance = isinstance(self._options.quantity, int)
        max_value = 1.0 if is_chance else round_up_axis_limit(float(np.max(grids)))
        return ColourScale(heatmaps[0].title, map_bands.band_colours(), max_value)

    def _paint(
        self,
        snapshot: StepSnapshot,
        paint_front: Callable[[PhotoPainter], None] | None,
        painter: PagePainter,
        size: QSizeF,
        _ink: Ink,
    ) -> None:
        rect = QRectF(QPointF(), size)
        viewport = Viewport(scale=size.width() / snapshot.frame.width)
        whole_size = QSize(math.ceil(size.width()), math.ceil(size.height()))
        photo_painter = PhotoPainter(painter, viewport, snapshot.frame, whole_size)
        painter.drawImage(rect, self._image(viewport.scale * painter.pixel_ratio))
        painter.setClipRect(rect)
        if self._map_scale:
            grid = Heatmap(snapshot).grid
            assert grid is not None
            painter.setOpacity(self._options.opacities[OverlayLayer.HEATMAP])
            is_smooth = self._options.level is None
            map_bands.paint_bands(photo_painter, grid / self._map_scale.max_value, is_smooth)
            painter.setOpacity(1)
        paint_layers(photo_painter, without_layers(snapshot, OverlayLayer.HEATMAP))
        if paint_front:
            paint_front(photo_painter)

    def _image(self, scale: float) -> QImage:
        """The photo, with at least `scale` of its pixels. A file holds one `QImage` only once.

        Under a map it is grey, lest its colours be taken for the map's.
        """
        pixels = self._loaded_photo.pixels_for_scale(scale)
        if pixels.shape not in self._images:
            image = style.to_qimage(np.ascontiguousarray(pixels))
            if self._map_scale:
                grey = image.convertToFormat(QImage.Format.Format_Grayscale8)
                image = grey.convertToFormat(QImage.Format.Format_RGB32)
            self._images[pixels.shape] = image
        return self._images[pixels.shape]
