"""The search for one photo's table top."""

from dataclasses import dataclass

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.geometry.frame import Frame
from epviewer.inference.table_top.cues import cue_maps, top_chances
from epviewer.inference.table_top.layout import measure_layout
from epviewer.inference.table_top.main_table import MainTable, choose_main_table, rough_outline
from epviewer.inference.table_top.prompting import read_surfaces
from epviewer.inference.table_top.records import TableObjects, TableSightings, TopOutline
from epviewer.inference.table_top.snapping import snap_outline
from epviewer.inference.table_top.surfaces import (
    Appearance,
    Surfaces,
    gather_surfaces,
    measure_appearance,
)
from epviewer.inference.table_top.tracing import trace_outline
from epviewer.inference.table_top.window import Window
from epviewer.records.masks import MaskReading, MaskSource, PromptReadings

# A main table whose box overlaps less than this with each one that was prompted is another table.
SAME_TABLE_IOU = 0.3


@dataclass(frozen=True, eq=False)
class TopClues:
    """What shows a top in a photo, besides the boxes."""

    pixels: Pixels
    masks: MaskSource
    top_odds: MaskReading  # the probe's


@dataclass(frozen=True, eq=False)
class _TableView:
    """What the masks and the pixels show around one box."""

    box: Floats
    window: Window
    surfaces: Surfaces
    appearance: Appearance


class TopFinder:
    """Finds the outline of the main table's top, again and again as objects arrive.

    The segmenter is asked when a table is first seen, and later only if another becomes the main
    one. Without `clues`, the outline is a rough one from the boxes, and never sure.
    """

    def __init__(self, frame: Frame, clues: TopClues | None = None) -> None:
        self._frame = frame
        self._clues = clues
        self._prompted_boxes: list[Floats] = []
        self._readings: list[PromptReadings] = []
        self._view: _TableView | None = None

    def find(self, sightings: TableSightings, objects: TableObjects) -> TopOutline | None:
        """The top's outline, or None if the photo shows no table."""
        clues = self._clues
        table = choose_main_table(
            sightings, objects, self._frame, clues.top_odds if clues else None
        )
        if table is None:
            return None
        if clues is None:
            return rough_outline(table, self._frame)

        view = self._look_at(table, clues)
        layout = measure_layout(table.objects, view.window)
        cues = cue_maps(table.box, view.window, layout, view.surfaces, view.appearance)
        outline = trace_outline(
            top_chances(cues), layout, view.surfaces, view.appearance, view.window, self._frame
        )
        if outline is None:
            return rough_outline(table, self._frame)
        return snap_outline(outline, clues.pixels, view.window)

    def _look_at(self, table: MainTable, clues: TopClues) -> _TableView:
        if self._view and (self._view.box == table.box).all():
            return self._view
        if all(boxes.iou(box, table.box) < SAME_TABLE_IOU for box in self._prompted_boxes):
            self._readings += read_surfaces(clues.masks, table)
            self._prompted_boxes.append(table.box)
        window = Window.around(table.box, self._frame)
        self._view = _TableView(
            box=table.box,
            window=window,
            surfaces=gather_surfaces(self._readings, window),
            appearance=measure_appearance(clues.pixels, clues.top_odds, window),
        )
        return self._view
