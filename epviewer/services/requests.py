"""What an import or an export is asked to do, and what it says in the end."""

from dataclasses import dataclass, field
from pathlib import Path

from epviewer.formats.common.label_formats import LabelFormat


@dataclass(frozen=True)
class ImportRequest:
    project: Path
    source: Path
    images: Path | None = None
    format: LabelFormat | None = None
    ids_file: Path | None = None  # the COCO file whose ids a bare list of detections uses
    opened_sources: tuple[
        str, ...
    ] = ()  # the window's folders and photos, which may not be stored yet
    rescale: bool = False  # take labels that were made on another size of their photo


@dataclass(frozen=True)
class ExportRequest:
    out: Path
    format: LabelFormat = LabelFormat.COCO
    force: bool = False
    with_photos: bool = True  # in a folder
    done_only: bool = False  # leave out the photos that are not done


@dataclass(frozen=True)
class TransferOutcome:
    summary: str
    notes: list[str]
    problems: list[str]  # one line for each thing that was set aside
    missing_count: int = 0  # photos that an import did not find
    moved_count: int = 0  # photos of the project that it found under other names
    resized_count: int = 0  # photos whose labels an import would take with `rescale`
    change_lines: list[str] = field(default_factory=list)  # by an import: a line for each photo
    has_changes: bool = True  # False for an import that leaves the project as it was
