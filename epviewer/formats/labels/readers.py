"""Reading a file or a folder of labels, whose format is told from what is in it."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from epviewer.formats.common.label_formats import LabelFormat, MixedFormatsError
from epviewer.formats.common.parsing import read_json, read_xml
from epviewer.formats.labels import plane_csv
from epviewer.formats.labels.coco import coco_reader
from epviewer.formats.labels.coco.coco_detections import (
    CocoIdFiles,
    is_detection_list,
    read_detection_list,
)
from epviewer.formats.labels.cvat import cvat_reader
from epviewer.formats.labels.label_studio import label_studio_reader
from epviewer.formats.labels.labelme import labelme_reader
from epviewer.formats.labels.labelme_xml import labelme_xml_reader
from epviewer.formats.labels.reading.listing import LABEL_FOLDER_NAMES, LabelListing
from epviewer.formats.labels.reading.source_checks import apply_source_checks
from epviewer.formats.labels.reading.split_assignment import add_split_lists_in
from epviewer.formats.labels.voc import voc_reader
from epviewer.formats.labels.yolo import yolo_reader
from epviewer.formats.labels.yolo.yolo_classes import CLASS_LIST_FILES, is_class_list
from epviewer.formats.labels.yolo.yolo_config import (
    DARKNET_SUFFIX,
    find_darknet_class_list,
    find_dataset_root,
)
from epviewer.photos.listing import list_file_names, sort_naturally
from epviewer.photos.name_matching import fold_name, strip_photo_suffix
from epviewer.records.splits import split_from_name
from epviewer.util.errors import UserError
from epviewer.util.files import read_text
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_list

_PARSERS: dict[str, Callable[[Path], Any]] = {
    ".json": read_json,
    ".xml": read_xml,
    ".txt": read_text,
    ".csv": read_text,
}
_READERS: dict[LabelFormat, Callable[[LabelListing, Path, Any], None]] = {
    LabelFormat.COCO: coco_reader.read,
    LabelFormat.LABELME: labelme_reader.read,
    LabelFormat.LABELME_XML: labelme_xml_reader.read,
    LabelFormat.VOC: voc_reader.read,
    LabelFormat.YOLO: yolo_reader.read,
    LabelFormat.CVAT: cvat_reader.read,
    LabelFormat.CSV: plane_csv.read,
    LabelFormat.LABEL_STUDIO: label_studio_reader.read,
}
_DESCRIBES_YOLO = ".yaml", ".yml", ".names", DARKNET_SUFFIX


def read_labels(
    source: Path, form: LabelFormat | None, keys: CocoIdFiles, report: ProgressCallback
) -> LabelListing:
    """In a folder, a file that cannot be used is named and costs only itself."""
    source = Path(os.path.abspath(source))  # noqa: PTH100 (keeps links)
    if not os.path.exists(source):
        raise UserError(f"{source}: no such file or folder")
    if source.is_dir():
        listing = _read_folder(LabelListing(source), form, report)
    elif source.suffix.lower() in _DESCRIBES_YOLO and form in (None, LabelFormat.YOLO):
        listing = LabelListing(find_dataset_root(source))
        is_darknet = source.suffix.lower() == DARKNET_SUFFIX
        listing.class_names_file = find_darknet_class_list(source) if is_darknet else source
        _read_folder(listing, LabelFormat.YOLO, report)
    elif strip_photo_suffix(source.name) != source.name:
        raise UserError(f"{source}: a photo, not a file of labels")
    else:
        report("Reading the labels", 0, 0)
        listing = _read_file(source, form, keys)
    apply_source_checks(listing)
    return listing


def _read_file(source: Path, form: LabelFormat | None, keys: CocoIdFiles) -> LabelListing:
    suffix = form.suffix if form else source.suffix.lower()
    suffix = suffix if suffix in _PARSERS else LabelFormat.COCO.suffix
    content = _PARSERS[suffix](source)
    listing = LabelListing(source.parent)
    found = LabelFormat.YOLO if suffix == ".txt" else _format_of(source, suffix, content, form)
    if content == []:
        raise UserError(f"{source}: an empty list, with no photo and no detection")
    if not found and form in (None, LabelFormat.COCO) and is_detection_list(content):
        read_detection_list(listing, source, content, keys)
    elif found is None or form not in (None, found):
        wanted = (
            [form.display_name]
            if form
            else [one.display_name for one in LabelFormat if one.suffix == suffix]
        )
        raise UserError(f"{source}: not {format_list(wanted, 'or')}{_hint(found, content)}")
    else:
        try:
            _READERS[found](listing, source, content)
        except ValueError as error:
            raise UserError(f"{source}: {error}") from error
    listing.formats = [found or LabelFormat.COCO]
    return listing


def _hint(found: LabelFormat | None, content: object) -> str:
    if found:
        return f", but {found.display_name}"
    keys = {"images", "annotations", "categories"}
    if isinstance(content, dict) and keys & {*content}:
        return f": it has no {format_list(sorted(keys - {*content}), 'or')}"
    return ""


def _format_of(
    file: Path, suffix: str, content: Any, asked: LabelFormat | None
) -> LabelFormat | None:
    if suffix == ".json" and coco_reader.recognises(content):
        return LabelFormat.COCO
    if suffix == ".json" and label_studio_reader.recognises(content):
        return LabelFormat.LABEL_STUDIO
    if suffix == ".json":
        return LabelFormat.LABELME if labelme_reader.recognises(content) else None
    if suffix == ".xml" and voc_reader.recognises(content):
        if asked in (LabelFormat.VOC, LabelFormat.LABELME_XML) and content.find("object") is None:
            return asked
        return (
            LabelFormat.LABELME_XML if labelme_xml_reader.recognises(content) else LabelFormat.VOC
        )
    if suffix == ".xml":
        return LabelFormat.CVAT if cvat_reader.recognises(content) else None
    if suffix == ".txt":
        return LabelFormat.YOLO if yolo_reader.recognises(file, content) else None
    return LabelFormat.CSV if plane_csv.recognises(content) else None


def _read_folder(
    listing: LabelListing, form: LabelFormat | None, report: ProgressCallback
) -> LabelListing:
    folder = listing.root
    suffixes = (form.suffix, ".csv") if form else tuple(_PARSERS)
    files = [folder / name for name in sort_naturally(list_file_names(folder, suffixes))]
    counts = Counter[LabelFormat]()
    others: dict[Path, object] = {}  # the error of an unreadable file, or a text that has no rows
    yolo_texts: dict[Path, str] = {}
    blank = {}  # XML files without objects, which may be VOC's or LabelMe's
    for number, file in enumerate(files):
        report("Reading the labels", number, len(files))
        suffix = file.suffix.lower()
        try:
            content = _PARSERS[suffix](file)
        except UserError as error:
            others[file] = error
            continue
        found = _format_of(file, suffix, content, form)
        if not found or (form and found not in (form, LabelFormat.CSV)):
            others[file] = content if suffix == ".txt" else None
            continue
        if found is LabelFormat.LABELME_XML and content.find("object") is None:
            blank[file] = content
            continue
        counts[found] += 1
        if found is LabelFormat.YOLO:
            yolo_texts[file] = content
        elif len(counts.keys() - {LabelFormat.CSV}) < 2:  # else the rest are only counted
            with listing.catch_entry_errors(file):
                _READERS[found](listing, file, content)

    for file, content in blank.items():
        counts[
            found := LabelFormat.VOC if LabelFormat.VOC in counts else LabelFormat.LABELME_XML
        ] += 1
        with listing.catch_entry_errors(file):
            _READERS[found](listing, file, content)
    if len(mixed := [one for one in counts if one is not LabelFormat.CSV]) > 1:
        raise MixedFormatsError(folder, mixed)
    if mixed in ([], [LabelFormat.YOLO]):
        counts[LabelFormat.YOLO] = _read_yolo(listing, yolo_texts, others)
    add_split_lists_in(
        listing, folder.parent if folder.name.lower() in LABEL_FOLDER_NAMES else folder
    )
    listing.formats = list(+counts)
    _account_for(others, listing)
    if not listing.photos:
        what = f"{form.display_name} labels" if form else "labels in a format that epviewer reads"
        raise UserError(next(iter(listing.messages.problems), f"{folder}: it has no {what}"))
    return listing


def _read_yolo(listing: LabelListing, texts: dict[Path, str], others: dict[Path, object]) -> int:
    """Returns the number of its files. One may be empty or damaged, and known only by its place."""
    row_folders = {file.parent for file in texts}
    unreadable = []
    for file, text in others.items():
        if file.suffix.lower() != ".txt" or not _is_odd_yolo(listing, file, text, row_folders):
            continue
        if isinstance(text, str):
            texts[file] = text
        else:
            listing.messages.problems.append(str(text))
            unreadable.append(file)
    if texts:
        yolo_reader.read_files(listing, texts, unreadable)
    return len(texts) + len(unreadable)


def _is_odd_yolo(listing: LabelListing, file: Path, text: object, row_folders: set[Path]) -> bool:
    if file.name.lower() in CLASS_LIST_FILES or (
        isinstance(text, str) and is_class_list(file, text)
    ):
        return False
    top, below = listing.find_ancestor(file, "labels")
    is_blank = isinstance(text, str) and not text.strip()
    among_rows = file.parent in row_folders
    stem = fold_name(file.stem)
    if top and stem in listing.cached(_photo_stems, top.parent / "images" / below):
        return True
    if (is_blank or among_rows) and stem in listing.cached(_photo_stems, file.parent):
        return True
    if stem == "readme" or split_from_name(stem):
        return False
    return bool(top or among_rows) if is_blank else bool(top and row_folders)


def _photo_stems(folder: Path) -> set[str]:
    names = os.listdir(folder) if os.path.isdir(folder) else ()  # noqa: PTH208
    return {fold_name(stem) for name in names if (stem := strip_photo_suffix(name)) != name}


def _account_for(others: dict[Path, object], listing: LabelListing) -> None:
    """A damaged file is a fault if it is of the kind that the labels are in."""
    suffixes = {form.suffix for form in listing.formats} or {".json", ".xml"}
    for file, content in others.items():
        suffix = file.suffix.lower()
        if isinstance(content, UserError) and (
            suffix in suffixes - {".txt"} or file.name == plane_csv.PLANES_FILE
        ):
            listing.messages.problems.append(str(content))
        elif isinstance(content, UserError) and suffix == ".csv":
            listing.messages.add_note("file", "passed over", str(content))
        elif suffix in suffixes - {".txt"}:
            listing.messages.add_note("file", "of another kind, passed over", str(file))
