"""Reading a file or a folder of labels, whose format is told from what is in it."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from epviewer.formats.common.label_formats import (
    LABEL_SUFFIXES,
    READABLE_FORMATS,
    YOLO_CONFIG_SUFFIXES,
    LabelFormat,
    MixedFormatsError,
)
from epviewer.formats.common.parsing import read_json, read_xml
from epviewer.formats.labels.coco.coco_detections import (
    CocoIdFiles,
    is_detection_list,
    read_detection_list,
)
from epviewer.formats.labels.plane_csv import PLANES_FILE
from epviewer.formats.labels.reading.listing import LABEL_FOLDER_NAMES, LabelListing
from epviewer.formats.labels.reading.source_checks import apply_source_checks
from epviewer.formats.labels.reading.split_assignment import add_split_lists_in
from epviewer.formats.labels.yolo.yolo_config import (
    DARKNET_SUFFIX,
    find_darknet_class_list,
    find_dataset_root,
)
from epviewer.formats.labels.yolo.yolo_folder import read_yolo_folder
from epviewer.photos.listing import list_file_names, sort_naturally
from epviewer.photos.name_matching import strip_photo_suffix
from epviewer.util.errors import UserError
from epviewer.util.files import read_text
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_list


def read_labels(
    source: Path,
    label_format: LabelFormat | None,
    id_files: CocoIdFiles,
    on_progress: ProgressCallback,
) -> LabelListing:
    """Read a file or a folder of labels, in the given format or else in the one that it has.

    In a folder, a file that cannot be used is named and costs only itself.
    """
    if label_format and not label_format.is_readable:
        raise UserError(f"epviewer writes {label_format.display_name}, but does not read that")
    source = Path(os.path.abspath(source))  # noqa: PTH100 (keeps links)
    if not os.path.exists(source):
        raise UserError(f"{source}: no such file or folder")
    suffix = source.suffix.lower()
    if source.is_dir():
        listing = LabelListing(source)
        _read_folder(listing, label_format, on_progress)
    elif suffix in YOLO_CONFIG_SUFFIXES and label_format in (None, LabelFormat.YOLO):
        listing = LabelListing(find_dataset_root(source))
        is_darknet = suffix == DARKNET_SUFFIX
        listing.class_names_file = find_darknet_class_list(source) if is_darknet else source
        _read_folder(listing, LabelFormat.YOLO, on_progress)
    elif strip_photo_suffix(source.name) != source.name:
        raise UserError(f"{source}: a photo, not a file of labels")
    else:
        on_progress("Reading the labels", 0, 0)
        listing = _read_file(source, label_format, id_files)
    apply_source_checks(listing)
    return listing


def _parse(file: Path, suffix: str) -> Any:
    """The content of a file, as the readers of formats with this suffix take it."""
    if suffix == ".json":
        return read_json(file)
    if suffix == ".xml":
        return read_xml(file)
    return read_text(file)


def _recognise(
    file: Path, suffix: str, content: Any, requested: LabelFormat | None
) -> LabelFormat | None:
    """The first format with this suffix that recognises the content, trying the requested first."""
    is_voc_like = requested in (LabelFormat.VOC, LabelFormat.LABELME_XML)
    if is_voc_like and suffix == ".xml" and _is_blank_annotation(content):
        return requested
    for candidate in filter(None, (requested, *READABLE_FORMATS)):
        if candidate.suffix == suffix and candidate.load_reader().recognises(file, content):
            return candidate
    return None


def _is_blank_annotation(root: Any) -> bool:
    """Whether an XML file has no objects, and so may be VOC's as well as LabelMe's."""
    return bool(root.tag == "annotation" and root.find("object") is None)


def _read_file(file: Path, requested: LabelFormat | None, id_files: CocoIdFiles) -> LabelListing:
    suffix = requested.suffix if requested else file.suffix.lower()
    if suffix not in LABEL_SUFFIXES:
        suffix = LabelFormat.COCO.suffix
    content = _parse(file, suffix)
    if content == []:
        raise UserError(f"{file}: an empty list, with no photo and no detection")
    label_format = _recognise(file, suffix, content, requested)
    if label_format is None and suffix == LabelFormat.YOLO.suffix:
        label_format = LabelFormat.YOLO  # whose file may be empty, or begin with a damaged row

    listing = LabelListing(file.parent)
    if label_format is None:
        if requested not in (None, LabelFormat.COCO) or not is_detection_list(content):
            raise _wrong_format_error(file, suffix, requested, _missing_coco_keys(content))
        read_detection_list(listing, file, content, id_files)
        label_format = LabelFormat.COCO
    elif requested not in (None, label_format):
        raise _wrong_format_error(file, suffix, requested, f", but {label_format.display_name}")
    else:
        try:
            label_format.load_reader().read(listing, file, content)
        except ValueError as error:
            raise UserError(f"{file}: {error}") from error
    listing.formats = [label_format]
    return listing


def _wrong_format_error(
    file: Path, suffix: str, requested: LabelFormat | None, hint: str
) -> UserError:
    if requested:
        expected = [requested.display_name]
    else:
        expected = [
            candidate.display_name for candidate in READABLE_FORMATS if candidate.suffix == suffix
        ]
    return UserError(f"{file}: not {format_list(expected, 'or')}{hint}")


def _missing_coco_keys(content: object) -> str:
    """The end of a message, for content that is nearly COCO. Otherwise it is empty."""
    coco_keys = {"images", "annotations", "categories"}
    if isinstance(content, dict) and coco_keys.intersection(content):
        return f": it has no {format_list(sorted(coco_keys.difference(content)), 'or')}"
    return ""


def _read_folder(
    listing: LabelListing, requested: LabelFormat | None, on_progress: ProgressCallback
) -> None:
    """Read all the labels below the listing's root. A CSV of homographies goes with any format."""
    folder = listing.root
    suffixes = (requested.suffix, LabelFormat.CSV.suffix) if requested else LABEL_SUFFIXES
    files = [folder / name for name in sort_naturally(list_file_names(folder, suffixes))]
    scan = _FolderScan(listing, requested)
    for index, file in enumerate(files):
        on_progress("Reading the labels", index, len(files))
        scan.visit(file)
    scan.read_blank_xml_files()

    shape_formats = scan.shape_formats()
    if len(shape_formats) > 1:
        raise MixedFormatsError(folder, shape_formats)
    if requested in (None, LabelFormat.YOLO) and shape_formats in ([], [LabelFormat.YOLO]):
        scan.file_counts[LabelFormat.YOLO] = read_yolo_folder(
            listing, scan.yolo_texts, scan.unrecognised
        )
    is_label_folder = folder.name.lower() in LABEL_FOLDER_NAMES
    add_split_lists_in(listing, folder.parent if is_label_folder else folder)
    listing.formats = [label_format for label_format, count in scan.file_counts.items() if count]
    _report_unrecognised(listing, scan.unrecognised)

    if listing.photos:
        return
    if listing.messages.problems:
        raise UserError(listing.messages.problems[0])
    if requested:
        raise UserError(f"{folder}: it has no {requested.display_name} labels")
    raise UserError(f"{folder}: it has no labels in a format that epviewer reads")


class _FolderScan:
    """Sorts a folder's files by format, and reads those that need no knowledge of the others."""

    def __init__(self, listing: LabelListing, requested: LabelFormat | None) -> None:
        self._listing = listing
        self._requested = requested
        self._blank_xml_files: dict[Path, Any] = {}
        self.file_counts = Counter[LabelFormat]()
        self.yolo_texts: dict[Path, str] = {}
        # Each with its error if it is unreadable, or else with its text if it may yet be YOLO's.
        self.unrecognised: dict[Path, UserError | str | None] = {}

    def shape_formats(self) -> list[LabelFormat]:
        """The formats seen so far, but for the CSV of homographies."""
        return [seen for seen in self.file_counts if seen is not LabelFormat.CSV]

    def visit(self, file: Path) -> None:
        suffix = file.suffix.lower()
        try:
            content = _parse(file, suffix)
        except UserError as error:
            self.unrecognised[file] = error
            return
        label_format = _recognise(file, suffix, content, self._requested)
        is_wanted = not self._requested or label_format in (self._requested, LabelFormat.CSV)
        if not label_format or not is_wanted:
            self.unrecognised[file] = content if suffix == LabelFormat.YOLO.suffix else None
            return
        if label_format is LabelFormat.LABELME_XML and _is_blank_annotation(content):
            self._blank_xml_files[file] = content
            return
        self.file_counts[label_format] += 1
        if label_format is LabelFormat.YOLO:
            self.yolo_texts[file] = content
        elif len(self.shape_formats()) <= 1:  # in a mixed folder, the rest are only counted
            self._read(label_format, file, content)

    def read_blank_xml_files(self) -> None:
        """Read them as VOC if the folder has any VOC, and otherwise as LabelMe's."""
        has_voc = LabelFormat.VOC in self.file_counts
        label_format = LabelFormat.VOC if has_voc else LabelFormat.LABELME_XML
        for file, root in self._blank_xml_files.items():
            self.file_counts[label_format] += 1
            self._read(label_format, file, root)

    def _read(self, label_format: LabelFormat, file: Path, content: Any) -> None:
        with self._listing.catch_entry_errors(file):
            label_format.load_reader().read(self._listing, file, content)


def _report_unrecognised(
    listing: LabelListing, unrecognised: Mapping[Path, UserError | str | None]
) -> None:
    """A damaged file is a problem if it has the labels' suffix. YOLO reports its own."""
    label_suffixes = {label_format.suffix for label_format in listing.formats} or {".json", ".xml"}
    label_suffixes.discard(LabelFormat.YOLO.suffix)
    for file, content in unrecognised.items():
        suffix = file.suffix.lower()
        if not isinstance(content, UserError):
            if suffix in label_suffixes:
                listing.messages.add_note("file", "of another kind, passed over", str(file))
        elif suffix in label_suffixes or file.name == PLANES_FILE:
            listing.messages.problems.append(str(content))
        elif suffix == LabelFormat.CSV.suffix:
            listing.messages.add_note("file", "passed over", str(content))
