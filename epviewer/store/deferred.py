"""The store's modules that need SQLAlchemy, which takes a fifth of a second to import.

What the window imports as it opens reaches them through here. So a folder that has no project yet
shows its first photo without them.
"""

from typing import TYPE_CHECKING

from epviewer.util.deferred import DeferredModule

__all__ = [
    "bulk_reading",
    "format_versions",
    "label_successors",
    "plane_fits",
    "sa",
    "schema",
    "stored_history",
    "summaries",
    "writing",
]

if TYPE_CHECKING:
    import sqlalchemy as sa

    from epviewer.store import bulk_reading, format_versions, plane_fits, schema, summaries, writing
    from epviewer.store.history import label_successors, stored_history
else:
    sa = DeferredModule("sqlalchemy")
    bulk_reading = DeferredModule("epviewer.store.bulk_reading")
    format_versions = DeferredModule("epviewer.store.format_versions")
    label_successors = DeferredModule("epviewer.store.history.label_successors")
    plane_fits = DeferredModule("epviewer.store.plane_fits")
    schema = DeferredModule("epviewer.store.schema")
    stored_history = DeferredModule("epviewer.store.history.stored_history")
    summaries = DeferredModule("epviewer.store.summaries")
    writing = DeferredModule("epviewer.store.writing")
