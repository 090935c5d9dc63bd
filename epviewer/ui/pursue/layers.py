"""The table of the layers that are drawn over the photo in a pursuit.

The photo, its legend, the layer panel and saved figures all follow `LAYERS`. To add a layer, name
it in `OverlayLayer`, write its functions in `layer_painting.py`, and give it a row here.
"""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import Qt

from epviewer.ui.painting.primitives import LegendEntry
from epviewer.ui.pursue import layer_painting, table_painting
from epviewer.ui.widgets.photo_view import PhotoPainter
from epviewer.workspace.pursue.snapshot import OverlayLayer, StepSnapshot

DESATURATION_PER_OPACITY = 1.3  # of the photo, under the heatmap


@dataclass(frozen=True)
class LayerSpec:
    """How a layer is painted and explained."""

    tool_tip: str  # of its checkbox
    paint: Callable[[PhotoPainter, StepSnapshot], None]  # the clip and the opacity are already set
    legend: Callable[[StepSnapshot], list[LegendEntry]] | None = None
    uses_category_colours: bool = False  # the legend lists those once for all such layers


# In the order of the legend. Layers are painted in the order of `OverlayLayer`.
LAYERS = {
    OverlayLayer.HEATMAP: LayerSpec(
        tool_tip="What a question there should tell, or how unsure the model is. H switches",
        paint=layer_painting.paint_heatmap,
        legend=layer_painting.heatmap_legend,
    ),
    OverlayLayer.CELLS: LayerSpec(
        tool_tip="The squares that were asked about lately",
        paint=layer_painting.paint_cells,
        legend=layer_painting.cells_legend,
    ),
    OverlayLayer.TABLE: LayerSpec(
        tool_tip="The table's top, and the corners that the photo fixes. It is dashed if unsure",
        paint=table_painting.paint_top,
        legend=table_painting.top_legend,
    ),
    OverlayLayer.GRID: LayerSpec(
        tool_tip="Squares of 10 cm on the table's plane. They are dashed if it is unsure",
        paint=table_painting.paint_grid,
        legend=table_painting.grid_legend,
    ),
    OverlayLayer.CAMERAS: LayerSpec(
        tool_tip="The table's edges as each hypothesis of the camera has them",
        paint=layer_painting.paint_cameras,
        legend=layer_painting.cameras_legend,
    ),
    OverlayLayer.SCENES: LayerSpec(
        tool_tip="Tables laid with objects, drawn from the posterior",
        paint=layer_painting.paint_scenes,
        legend=layer_painting.scenes_legend,
        uses_category_colours=True,
    ),
    OverlayLayer.LABELS: LayerSpec(
        tool_tip="This photo's own labels",
        paint=layer_painting.paint_labels,
        legend=layer_painting.labels_legend,
        uses_category_colours=True,
    ),
    OverlayLayer.LOST: LayerSpec(
        tool_tip="Objects that were once on show and are not now. Click one to see why",
        paint=layer_painting.paint_lost_objects,
        legend=layer_painting.lost_objects_legend,
        uses_category_colours=True,
    ),
    OverlayLayer.DETECTIONS: LayerSpec(
        tool_tip="Click one, or a fainter object, for how its score adds up",
        paint=layer_painting.paint_detections,
        legend=layer_painting.detections_legend,
        uses_category_colours=True,
    ),
}


def paint_layers(photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
    """Paint the layers that are switched on, from the bottom up, and then the selection."""
    painter = photo_painter.painter
    options = snapshot.display_options
    photo_rect = photo_painter.screen_rect(snapshot.frame.photo_box)
    painter.save()
    painter.setClipRect(photo_rect.adjusted(-1, -1, 1, 1), Qt.ClipOperation.IntersectClip)
    for layer in OverlayLayer:
        if layer in options.layers:
            painter.setOpacity(options.opacities[layer])
            LAYERS[layer].paint(photo_painter, snapshot)
    painter.restore()
    layer_painting.paint_selection(photo_painter, snapshot)


def legend_groups(snapshot: StepSnapshot, with_counts: bool = True) -> list[list[LegendEntry]]:
    """The legend of what `paint_layers` paints, for `primitives.draw_legend`."""
    groups = []
    has_categories = False
    for layer, spec in LAYERS.items():
        if layer not in snapshot.display_options.layers:
            continue
        if spec.uses_category_colours and not has_categories:
            groups.append(layer_painting.categories_legend(snapshot, with_counts))
            has_categories = True
        if spec.legend:
            groups.append(spec.legend(snapshot))
    if snapshot.selection:
        groups.append(layer_painting.SELECTION_LEGEND)
    return [group for group in groups if group]


def photo_desaturation(snapshot: StepSnapshot | None) -> float:
    """How grey to make the photo, from 0 to 1, lest its colours be taken for the heatmap's."""
    if not (snapshot and snapshot.step.belief):
        return 0
    options = snapshot.display_options
    if OverlayLayer.HEATMAP not in options.layers:
        return 0
    return min(DESATURATION_PER_OPACITY * options.opacities[OverlayLayer.HEATMAP], 1)
