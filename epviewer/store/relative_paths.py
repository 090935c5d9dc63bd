"""A project's paths count from its folder, so they change when it is saved in another."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from epviewer.records.labels import EXTENSION_KEY, get_extension
from epviewer.records.project import LabelBaseline, PhotoEntry


def rebase_paths(record: Any, new_name: Callable[[str], str]) -> Any:
    """The record or history step, with `new_name` applied to each path in it."""
    changes: dict[str, Any] = {}
    for field in ("path", "photo"):
        if path := getattr(record, field, None):
            changes[field] = new_name(path)
    if isinstance(record, PhotoEntry) and get_extension(record.attributes):
        extension = dict(get_extension(record.attributes))
        for key in ("ids", "near"):
            if extension.get(key):
                extension[key] = new_name(extension[key])
        changes["attributes"] = {**record.attributes, EXTENSION_KEY: extension}
    if isinstance(record, LabelBaseline):
        changes["places"] = tuple(map(new_name, record.places))
    return replace(record, **changes)
