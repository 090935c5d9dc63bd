"""A project's paths count from its folder, so they change when it is saved in another."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from epviewer.scene.labels import OWN, own_of
from epviewer.scene.records import Baseline, PhotoEntry


def rebased(record: Any, moved: Callable[[str], str]) -> Any:
    """The record with each of its paths moved."""
    changes: dict[str, Any] = {
        name: moved(path) for name in ("path", "photo") if (path := getattr(record, name, None))
    }
    if isinstance(record, PhotoEntry) and (own := own_of(record.attributes)):
        origins = {name: moved(own[name]) for name in ("ids", "near") if own.get(name)}
        changes["attributes"] = {**record.attributes, OWN: {**own, **origins}}
    if isinstance(record, Baseline):
        changes["places"] = tuple(map(moved, record.places))
    return replace(record, **changes)
