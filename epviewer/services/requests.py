"""What an import or an export is asked to do, and what it says in the end."""

from dataclasses import dataclass, field
from pathlib import Path

from epviewer.formats.common.label_formats import LabelFormat


@dataclass(frozen=True)
class ImportRequest:
    """Which labels to bring into which project, and how."""

    project: Path
    source: Path
    images: Path | None = None  # the folder of the source's photos
    format: LabelFormat | None = None  # None tells it from the content
    ids_file: Path | None = None  # the COCO file whose ids a bare list of detections uses
    # The window's folders and photos, which may not be stored yet.
    opened_sources: tuple[str, ...] = ()
    rescale: bool = False  # take labels that were made on another size of their photo
    threshold: float | None = None  # the least score of a draft. None takes the source's usual one


@dataclass(frozen=True)
class ExportRequest:
    """Where to write a project's labels, and how."""

    out: Path
    format: LabelFormat = LabelFormat.COCO
    force: bool = False
    with_photos: bool = True  # in a folder
    done_only: bool = False  # leave out the photos that are not done
    with_drafts: bool = False  # drafted shapes and homographies too
    threshold: float | None = None  # the least score of those. None takes the format's usual one


@dataclass(frozen=True)
class TransferOutcome:
    """What an import or an export has to tell the user."""

    summary: str
    notes: list[str]
    problems: list[str]  # one line for each entry that was skipped
    missing_count: int = 0  # photos that an import did not find
    moved_count: int = 0  # photos of the project that it found under other names
    resized_count: int = 0  # photos whose labels an import would take with `rescale`
    change_lines: list[str] = field(default_factory=list)  # by an import: a line for each photo
    has_changes: bool = True  # False for an import that leaves the project as it was
