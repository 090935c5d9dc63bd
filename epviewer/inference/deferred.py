"""The inference that the labelling tools use, and that the window opens without."""

from typing import TYPE_CHECKING

from epviewer.util.deferred import DeferredModule

__all__ = ["rims"]

if TYPE_CHECKING:
    from epviewer.inference.outlines import rims
else:
    rims = DeferredModule("epviewer.inference.outlines.rims")
