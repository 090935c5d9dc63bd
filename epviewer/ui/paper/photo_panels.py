"""Panels that show the photo, under the layers of the Pursue view."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF
from PySide6.QtGui import QImage

from epviewer.records.paper import FigureError, FigureOptions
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
from epviewer.workspace.pursue.figure_options import crop_box
from epviewer.workspace.pursue.snapshot import OverlayLayer, StepSnapshot

READABLE_SIDE = 165  # page units along a side of a square with the area of the smallest panel
MIN_CAPTIONED_WIDTH = 450  # page units: 115 mm, with text of 8 points


def without_layers(snapshot: StepSnapshot, *layers: OverlayLayer) -> StepSnapshot:
    options = snapshot.display_options
    return replace(snapshot, display_options=replace(options, layers=options.layers - {*layers}))


class PhotoPanels:
    """Makes the panels of one figure, which share the photo's image and the map's scale."""

    def __init__(self, snapshots: Sequence[StepSnapshot], options: FigureOptions) -> None:
        """`snapshots` are of the figure's steps, and have the same display options."""
        self._snapshots = snapshots
        self._loaded_photo = snapshots[0].loaded_photo
        self._options = snapshots[0].display_options
        self._crop = crop_box(snapshots[0].frame, options.crop)
        self._has_scores = options.has_scores
        self._is_dark = options.page.is_dark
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
        left, top, right, bottom = self._crop
        aspect = (bottom - top) / (right - left)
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
        return ColourScale(heatmaps[0].title, map_bands.legend_colours(self._is_dark), max_value)

    def _paint(
        self,
        snapshot: StepSnapshot,
        paint_front: Callable[[PhotoPainter], None] | None,
        painter: PagePainter,
        size: QSizeF,
        _ink: Ink,
    ) -> None:
        left, top, right, _ = self._crop
        scale = size.width() / (right - left)
        viewport = Viewport(scale=scale, x=-scale * left, y=-scale * top)
        whole_size = QSize(math.floor(size.width()), math.floor(size.height()))
        photo_painter = PhotoPainter(painter, viewport, snapshot.frame, whole_size)
        rect = QRectF(QPointF(), size)
        painter.drawImage(rect, self._image(scale * painter.pixel_ratio))
        painter.setClipRect(rect)
        for layer in OverlayLayer:
            if layer not in snapshot.display_options.layers:
                continue
            if layer is OverlayLayer.HEATMAP:
                self._paint_map(photo_painter, snapshot)
            else:
                alone = without_layers(snapshot, *(set(OverlayLayer) - {layer}))
                paint_layers(self._captioning_for(layer, photo_painter), alone)
        if paint_front:
            paint_front(photo_painter)

    def _captioning_for(self, layer: OverlayLayer, plain: PhotoPainter) -> PhotoPainter:
        """Text keeps its size, so in a small panel it would hide what it is about."""
        has_room = plain.size.width() >= MIN_CAPTIONED_WIDTH
        wants_scores = has_room if self._has_scores is None else self._has_scores
        if layer is not OverlayLayer.CELLS and not wants_scores:
            return _SilentPainter(plain.painter, plain.viewport, plain.frame, plain.size)
        if has_room:
            return plain
        return _TersePainter(plain.painter, plain.viewport, plain.frame, plain.size)

    def _paint_map(self, photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
        grid = Heatmap(snapshot).grid
        assert grid is not None
        assert self._map_scale is not None
        map_bands.paint_bands(
            photo_painter,
            grid / self._map_scale.max_value,
            map_bands.band_colours(self._is_dark),
            is_smooth=self._options.level is None,
        )

    def _image(self, scale: float) -> QImage:
        """The crop, with at least `scale` of its pixels. A file holds one `QImage` only once."""
        level = self._loaded_photo.pixels_for_scale(scale)
        if level.shape not in self._images:
            shrinkage = level.shape[1] / self._loaded_photo.photo.frame.width
            left, top, right, bottom = (round(shrinkage * edge) for edge in self._crop)
            pixels = np.ascontiguousarray(level[top:bottom, left:right])
            if self._map_scale:
                pixels = map_bands.backdrop_pixels(pixels, self._is_dark)
            self._images[level.shape] = style.to_qimage(pixels)
        return self._images[level.shape]


class _TersePainter(PhotoPainter):
    """Draws only the short form of each caption."""

    def draw_captions(self, captions: Iterable[tuple[str, str, QRectF, str]]) -> None:
        super().draw_captions((short, short, box, colour) for _, short, box, colour in captions)


class _SilentPainter(PhotoPainter):
    def draw_captions(self, captions: Iterable[tuple[str, str, QRectF, str]]) -> None:
        """Draw none."""
