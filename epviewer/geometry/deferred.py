"""The geometry that the window opens without: Shapely, and the plane's estimator."""

from typing import TYPE_CHECKING

from epviewer.util.deferred import DeferredModule

__all__ = ["lines", "reshaping", "shapely", "table_outlines"]

if TYPE_CHECKING:
    import shapely

    from epviewer.geometry import reshaping, table_outlines
    from epviewer.geometry.plane import lines
else:
    shapely = DeferredModule("shapely")
    lines = DeferredModule("epviewer.geometry.plane.lines")
    reshaping = DeferredModule("epviewer.geometry.reshaping")
    table_outlines = DeferredModule("epviewer.geometry.table_outlines")
