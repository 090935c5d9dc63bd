"""Having a worker read what the list of photos shows. Call these from a thread.

The summaries come over in batches, since unpickling them holds Python's lock.
"""

from collections.abc import Collection
from itertools import islice
from pathlib import Path

from epviewer.records.photo_summary import PhotoSummary
from epviewer.store.connections import DamagedProjectError
from epviewer.store.project import Project
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ignore_progress
from epviewer.workspace.background.worker import WorkerProcess
from epviewer.workspace.project.opening import PhotoIndexResult, build_photo_index

SUMMARIES_PER_CALL = 1000


def fetch_summaries(
    worker: WorkerProcess, path: Path, names: Collection[str], draft_threshold: float
) -> dict[str, PhotoSummary]:
    """As `Project.photo_summaries`, of the project at `path`."""
    if not names:
        return {}
    return _fetch_all(worker, worker.call_for_handle(_summarise, path, names, draft_threshold))


def fetch_listing(
    worker: WorkerProcess, path: Path, opened_sources: list[str], draft_threshold: float
) -> PhotoIndexResult:
    """As `build_photo_index`, of the project at `path`."""
    held = worker.call_for_handle(_list_photos, path, opened_sources, draft_threshold)
    summaries = _fetch_all(worker, worker.call_for_handle(_summaries_of, held))
    listing = worker.call(_itself, held)
    listing.photo_index.summaries = summaries
    return listing


def _fetch_all(worker: WorkerProcess, held: dict[str, PhotoSummary]) -> dict[str, PhotoSummary]:
    """Move the summaries that the worker holds to this process."""
    summaries: dict[str, PhotoSummary] = {}
    while batch := worker.call(_take_batch, held):
        summaries |= batch
    return summaries


# The rest runs in the worker.


def _summarise(path: Path, names: Collection[str], threshold: float) -> dict[str, PhotoSummary]:
    with gc_paused(), Project.open(path) as project:
        return project.photo_summaries(names, threshold)


def _list_photos(path: Path, opened_sources: list[str], threshold: float) -> PhotoIndexResult:
    with gc_paused(), Project.open(path) as project:
        listing = build_photo_index(project, opened_sources, threshold, ignore_progress)
    if isinstance(listing, DamagedProjectError):
        raise listing
    return listing


def _summaries_of(listing: PhotoIndexResult) -> dict[str, PhotoSummary]:
    return listing.photo_index.summaries


def _take_batch(summaries: dict[str, PhotoSummary]) -> dict[str, PhotoSummary]:
    return {name: summaries.pop(name) for name in list(islice(summaries, SUMMARIES_PER_CALL))}


def _itself(listing: PhotoIndexResult) -> PhotoIndexResult:
    return listing
