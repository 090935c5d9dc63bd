"""Reading a file or a folder of labels, whose format is told from what is in it."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from epviewer.formats import coco, cvat, labelme, labelme_xml, planes, voc, yolo, yolo_classes
from epviewer.formats.kinds import Format, SeveralFormats
from epviewer.formats.listing import Listing
from epviewer.formats.parsing import read_json, read_xml
from epviewer.formats.results import Keys, is_bare, read_bare
from epviewer.scene.errors import UserError
from epviewer.scene.files import read_text
from epviewer.scene.folders import in_natural_order, names_under
from epviewer.scene.names import stem_of
from epviewer.scene.progress import Report
from epviewer.scene.splits import split_in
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
}


def read_labels(source: Path, form: Format | None, keys: Keys, report: Report) -> Listing:
    """In a folder, a file that cannot be used is named and costs only itself."""
    source = Path(os.path.abspath(source))  # noqa: PTH100 (keeps links)
    if not os.path.exists(source):
        raise UserError(f"{source}: no such file or folder")
    if source.is_dir():
        return _read_folder(Listing(source), form, report)
    if source.suffix.lower() in (".yaml", ".yml", ".names") and form in (None, Format.YOLO):
        (listing := Listing(yolo_classes.data_folder(source))).names_file = source
        return _read_folder(listing, Format.YOLO, report)
    if source.suffix.lower() == ".zip":
        raise UserError(f"{source}: unpack it, and import the folder")
    if stem_of(source.name) != source.name:
        raise UserError(f"{source}: a photo, not a file of labels")
    report("Reading the labels", 0, 0)
    return _read_file(source, form, keys)


def _read_file(source: Path, form: Format | None, keys: Keys) -> Listing:
    suffix = form.suffix if form else source.suffix.lower()
    suffix = suffix if suffix in _PARSERS else Format.COCO.suffix
    content, listing = _PARSERS[suffix](source), Listing(source.parent)
    found = _format_of(source, suffix, content, form)
    if suffix == ".txt":
        found = Format.YOLO
    if form in (None, Format.COCO) and is_bare(content):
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
    if isinstance(content, dict) and (keys := {"images", "annotations", "categories"}) & {*content}:
        return f": it has no {listed(sorted(keys - {*content}), 'or')}" * (not found)
    return f", but {found.words}" if found else ""


def _format_of(file: Path, suffix: str, content: Any, asked: Format | None) -> Format | None:
    if suffix == ".json" and coco.recognises(content):
        return Format.COCO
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
    folder, counts, others = listing.root, Counter[Format](), dict[Path, object]()
    suffixes = (form.suffix, ".csv") if form else tuple(_PARSERS)
    files = [folder / name for name in in_natural_order(names_under(folder, suffixes))]
    rows, blank = [], {}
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
            blank[file] = content  # it is VOC's too
            continue
        counts[found] += 1
        rows += [file] * (found is Format.YOLO)
        if len(counts.keys() - {Format.CSV}) < 2:  # else the rest are only counted
            with listing.entry(file):
                _READERS[found](listing, file, content)

    for file, content in blank.items():
        counts[found := Format.VOC if Format.VOC in counts else Format.LABELME_XML] += 1
        with listing.entry(file):
            _READERS[found](listing, file, content)
    if len(mixed := [one for one in counts if one is not Format.CSV]) > 1:
        raise SeveralFormats(folder, mixed)
    if mixed in ([], [Format.YOLO]):
        rows += _read_odd_rows(listing, others, rows)
        counts[Format.YOLO] = len(rows)
        yolo.add_backgrounds(listing, rows)
        yolo.add_planes(listing)
    listing.formats = list(+counts)
    _account_for(others, listing)
    if not listing.photos:
        what = f"{form.words} labels" if form else "labels in a format that epviewer reads"
        raise UserError(next(iter(listing.remarks.problems), f"{folder}: it has no {what}"))
    for photo in listing.photos:
        photo.split = photo.split or split_in(photo.within)
    return listing


def _read_odd_rows(
    listing: Listing, others: dict[Path, object], rows: Sequence[Path]
) -> list[Path]:
    """A YOLO file may be empty or damaged, so that only its place shows what it is."""
    folders, odd = {file.parent for file in rows}, []
    for file, text in others.items():
        if file.suffix.lower() != ".txt" or file.name.lower() in yolo_classes.NAME_LISTS:
            continue
        in_labels, among_rows = bool(listing.above(file, "labels")[0]), file.parent in folders
        if isinstance(text, str) and not text.strip():
            belongs = in_labels or among_rows or file.stem in listing.once(_stems, file.parent)
        else:
            beside = among_rows and file.stem in listing.once(_stems, file.parent)
            belongs = beside or bool(in_labels and rows and file.stem.lower() != "readme")
        if belongs:
            odd.append(file)
            if isinstance(text, UserError):
                listing.remarks.problems.append(str(text))
            else:
                yolo.read(listing, file, str(text))
    return odd


def _stems(folder: Path) -> set[str]:
    return {stem_of(file.name) for file in folder.iterdir()}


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
