"""A project's paths count from its folder, so they change when it is saved in another."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from epviewer.records.labels import EXTENSION_KEY, get_extension
from epviewer.records.project import LabelBaseline, PhotoEntry


def rebase_paths(record: Any, moved: Callable[[str], str]) -> Any:
    """The record with each of its paths moved."""
    changes: dict[str, Any] = {
        name: moved(path) for name in ("path", "photo") if (path := getattr(record, name, None))
    }
    if isinstance(record, PhotoEntry) and (own := get_extension(record.attributes)):
        origins = {name: moved(own[name]) for name in ("ids", "near") if own.get(name)}
        changes["attributes"] = {**record.attributes, EXTENSION_KEY: {**own, **origins}}
    if isinstance(record, LabelBaseline):
        changes["places"] = tuple(map(moved, record.places))
    return replace(record, **changes)
