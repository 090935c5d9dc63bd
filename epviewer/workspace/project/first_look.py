"""A large project's list of photos in a tenth of the time, to work with until its scan is done."""

from collections.abc import Sequence

from epviewer.records.photo_summary import PhotoSummary
from epviewer.records.project import PhotoEntry, PhotoSource
from epviewer.store.deferred import bulk_reading
from epviewer.store.photo_files import list_source_photos, size_and_mtime
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.workspace.project.photo_index import PhotoIndex

MIN_STORED_PHOTOS = 5000  # of which a scan takes a fifth of a second


def is_slow_to_scan(project: Project) -> bool:
    try:
        return bulk_reading.count_records(project, PhotoEntry) >= MIN_STORED_PHOTOS
    except UserError:
        return False  # the scan says what is wrong


def quick_photo_index(project: Project, opened_sources: Sequence[str]) -> PhotoIndex | None:
    """The list, in which a summary says only whether its photo is done.

    None if photos seem to have moved: nobody may work on those until their labels have followed.
    """
    try:
        done_by_name = bulk_reading.done_marks(project)
        sources = {*opened_sources, *(source.path for source in project.records(PhotoSource))}
        names = list_source_photos(project, sources)
        if not names.issuperset(done_by_name):
            return None
        summaries = {name: PhotoSummary(done=True) for name, done in done_by_name.items() if done}
        photo_index = PhotoIndex(names, summaries, missing_names=set())
        photo_index.is_partial = True
        entries = project.records(PhotoEntry, path=photo_index.first_not_done())
    except UserError:
        return None  # the scan says what is wrong
    return photo_index if all(_is_unchanged(project, entry) for entry in entries) else None


def _is_unchanged(project: Project, entry: PhotoEntry) -> bool:
    return size_and_mtime(project.absolute_path(entry.path)) == (entry.byte_count, entry.modified)
