"""The search for one photo's table top."""

from epviewer.geometry.arrays import Pixels
from epviewer.geometry.frame import Frame
from epviewer.inference.table_top.main_table import choose_main_table, rough_outline
from epviewer.inference.table_top.records import TableObjects, TableSightings, TopOutline
from epviewer.records.masks import MaskSource


class TopFinder:
    """Finds the outline of the main table's top, again and again as objects arrive."""

    def __init__(
        self, frame: Frame, masks: MaskSource | None = None, pixels: Pixels | None = None
    ) -> None:
        self._frame = frame
        self._masks = masks
        self._pixels = pixels

    def find(self, sightings: TableSightings, objects: TableObjects) -> TopOutline | None:
        """The top's outline, or None if the photo shows no table."""
        table = choose_main_table(sightings, objects, self._frame)
        if table is None:
            return None
        return rough_outline(table, self._frame)
