"""Reading a file or a folder of labels, whose format is told from what is in it."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from epviewer.formats import coco, cvat, label_studio, labelme, labelme_xml, planes, voc, yolo
from epviewer.formats.judging import judge
from epviewer.formats.kinds import Format, SeveralFormats
from epviewer.formats.listing import CONTAINERS, Listing
from epviewer.formats.parsing import read_json, read_xml
from epviewer.formats.results import Keys, is_bare, read_bare
from epviewer.formats.splitting import add_lists_in
from epviewer.formats.yolo_classes import NAME_LISTS, is_name_list
from epviewer.formats.yolo_layout import DARKNET_SUFFIX, darknet_names, data_folder
from epviewer.scene.errors import UserError
from epviewer.scene.files import read_text
from epviewer.scene.folders import in_natural_order, names_under
from epviewer.scene.names import folded, stem_of
from epviewer.scene.progress import Report
from epviewer.scene.splits import split_named
from epviewer.scene.words import listed

_PARSERS: dict[str, Callable[[Path], Any]] = {
    ".json": read_json,
    ".xml": read_xml,
    ".txt": read_text,
    ".csv": read_text,
}
_READERS: dict[Format, Callable[[Listing, Path, Any], None]] = {
    Format.COCO: coco.read,
    Format.LABELME: labelme.read,
    Format.LABELME_XML: labelme_xml.read,
    Format.VOC: voc.read,
    Format.YOLO: yolo.read,
    Format.CVAT: cvat.read,
    Format.CSV: planes.read,
    Format.LABEL_STUDIO: label_studio.read,
}
_DESCRIBES_YOLO = ".yaml", ".yml", ".names", DARKNET_SUFFIX


def read_labels(source: Path, form: Format | None, keys: Keys, report: Report) -> Listing:
    """In a folder, a file that cannot be used is named and costs only itself."""
    source = Path(os.path.abspath(source))  # noqa: PTH100 (keeps links)
    if not os.path.exists(source):
        raise UserError(f"{source}: no such file or folder")
    if source.is_dir():
        listing = _read_folder(Listing(source), form, report)
    elif source.suffix.lower() in _DESCRIBES_YOLO and form in (None, Format.YOLO):
        listing = Listing(data_folder(source))
        is_darknet = source.suffix.lower() == DARKNET_SUFFIX
        listing.names_file = darknet_names(source) if is_darknet else source
        _read_folder(listing, Format.YOLO, report)
    elif stem_of(source.name) != source.name:
        raise UserError(f"{source}: a photo, not a file of labels")
    else:
        report("Reading the labels", 0, 0)
        listing = _read_file(source, form, keys)
    judge(listing)
    return listing


def _read_file(source: Path, form: Format | None, keys: Keys) -> Listing:
    suffix = form.suffix if form else source.suffix.lower()
    suffix = suffix if suffix in _PARSERS else Format.COCO.suffix
    content = _PARSERS[suffix](source)
    listing = Listing(source.parent)
    found = Format.YOLO if suffix == ".txt" else _format_of(source, suffix, content, form)
    if content == []:
        raise UserError(f"{source}: an empty list, with no photo and no detection")
    if not found and form in (None, Format.COCO) and is_bare(content):
        read_bare(listing, source, content, keys)
    elif found is None or form not in (None, found):
        wanted = [form.words] if form else [one.words for one in Format if one.suffix == suffix]
        raise UserError(f"{source}: not {listed(wanted, 'or')}{_hint(found, content)}")
    else:
        try:
            _READERS[found](listing, source, content)
        except ValueError as error:
            raise UserError(f"{source}: {error}") from error
    listing.formats = [found or Format.COCO]
    return listing


def _hint(found: Format | None, content: object) -> str:
    if found:
        return f", but {found.words}"
    keys = {"images", "annotations", "categories"}
    if isinstance(content, dict) and keys & {*content}:
        return f": it has no {listed(sorted(keys - {*content}), 'or')}"
    return ""


def _format_of(file: Path, suffix: str, content: Any, asked: Format | None) -> Format | None:
    if suffix == ".json" and coco.recognises(content):
        return Format.COCO
    if suffix == ".json" and label_studio.recognises(content):
        return Format.LABEL_STUDIO
    if suffix == ".json":
        return Format.LABELME if labelme.recognises(content) else None
    if suffix == ".xml" and voc.recognises(content):
        if asked in (Format.VOC, Format.LABELME_XML) and content.find("object") is None:
            return asked
        return Format.LABELME_XML if labelme_xml.recognises(content) else Format.VOC
    if suffix == ".xml":
        return Format.CVAT if cvat.recognises(content) else None
    if suffix == ".txt":
        return Format.YOLO if yolo.recognises(file, content) else None
    return Format.CSV if planes.recognises(content) else None


def _read_folder(listing: Listing, form: Format | None, report: Report) -> Listing:
    folder = listing.root
    suffixes = (form.suffix, ".csv") if form else tuple(_PARSERS)
    files = [folder / name for name in in_natural_order(names_under(folder, suffixes))]
    counts = Counter[Format]()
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
        if not found or (form and found not in (form, Format.CSV)):
            others[file] = content if suffix == ".txt" else None
            continue
        if found is Format.LABELME_XML and content.find("object") is None:
            blank[file] = content
            continue
        counts[found] += 1
        if found is Format.YOLO:
            yolo_texts[file] = content
        elif len(counts.keys() - {Format.CSV}) < 2:  # else the rest are only counted
            with listing.entry(file):
                _READERS[found](listing, file, content)

    for file, content in blank.items():
        counts[found := Format.VOC if Format.VOC in counts else Format.LABELME_XML] += 1
        with listing.entry(file):
            _READERS[found](listing, file, content)
    if len(mixed := [one for one in counts if one is not Format.CSV]) > 1:
        raise SeveralFormats(folder, mixed)
    if mixed in ([], [Format.YOLO]):
        counts[Format.YOLO] = _read_yolo(listing, yolo_texts, others)
    add_lists_in(listing, folder.parent if folder.name.lower() in CONTAINERS else folder)
    listing.formats = list(+counts)
    _account_for(others, listing)
    if not listing.photos:
        what = f"{form.words} labels" if form else "labels in a format that epviewer reads"
        raise UserError(next(iter(listing.remarks.problems), f"{folder}: it has no {what}"))
    return listing


def _read_yolo(listing: Listing, texts: dict[Path, str], others: dict[Path, object]) -> int:
    """Returns the number of its files. One may be empty or damaged, and known only by its place."""
    row_folders = {file.parent for file in texts}
    unreadable = []
    for file, text in others.items():
        if file.suffix.lower() != ".txt" or not _is_odd_yolo(listing, file, text, row_folders):
            continue
        if isinstance(text, str):
            texts[file] = text
        else:
            listing.remarks.problems.append(str(text))
            unreadable.append(file)
    if texts:
        yolo.read_set(listing, texts, unreadable)
    return len(texts) + len(unreadable)


def _is_odd_yolo(listing: Listing, file: Path, text: object, row_folders: set[Path]) -> bool:
    if file.name.lower() in NAME_LISTS or (isinstance(text, str) and is_name_list(file, text)):
        return False
    top, below = listing.above(file, "labels")
    is_blank = isinstance(text, str) and not text.strip()
    among_rows = file.parent in row_folders
    stem = folded(file.stem)
    if top and stem in listing.once(_photo_stems, top.parent / "images" / below):
        return True
    if (is_blank or among_rows) and stem in listing.once(_photo_stems, file.parent):
        return True
    if stem == "readme" or split_named(stem):
        return False
    return bool(top or among_rows) if is_blank else bool(top and row_folders)


def _photo_stems(folder: Path) -> set[str]:
    names = os.listdir(folder) if os.path.isdir(folder) else ()  # noqa: PTH208
    return {folded(stem) for name in names if (stem := stem_of(name)) != name}


def _account_for(others: dict[Path, object], listing: Listing) -> None:
    """A damaged file is a fault if it is of the kind that the labels are in."""
    suffixes = {form.suffix for form in listing.formats} or {".json", ".xml"}
    for file, content in others.items():
        suffix = file.suffix.lower()
        if isinstance(content, UserError) and (
            suffix in suffixes - {".txt"} or file.name == planes.IN_FOLDER
        ):
            listing.remarks.problems.append(str(content))
        elif isinstance(content, UserError) and suffix == ".csv":
            listing.remarks.note("file", "passed over", str(content))
        elif suffix in suffixes - {".txt"}:
            listing.remarks.note("file", "of another kind, passed over", str(file))
