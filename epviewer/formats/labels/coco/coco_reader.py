"""COCO JSON: reading labelled photos. What epviewer has no place for becomes attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import pydantic
from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from epviewer.formats.common import masks
from epviewer.formats.common.dialects import is_box_outline, normalise_attributes
from epviewer.formats.common.extension import (
    DERIVED_ATTRIBUTES,
    EMPTY_SHAPE_EXTENSION,
    parse_extension,
    restore_exported_shape,
)
from epviewer.formats.common.hashed_paths import HASHED_IMAGES_FIELD, resolve_hashed_path
from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.common.parsing import check_vertex_count, parse_frame, read_json, replace_nans
from epviewer.formats.labels.reading.conversion import to_labelled_photo
from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto, parse_photo_name
from epviewer.formats.labels.reading.photo_search import PhotoSearchOptions, find_photos
from epviewer.formats.labels.reading.source_checks import apply_source_checks
from epviewer.geometry.frame import Frame
from epviewer.records.labels import (
    EXTENSION_KEY,
    MAX_COORDINATE,
    LabelledPhoto,
    Points,
    Shape,
    ShapeKind,
)
from epviewer.records.splits import split_from_file_stem, split_from_name
from epviewer.util.errors import UserError
from epviewer.util.files import describe_validation_error


def normalise_id(value: object) -> str:
    """Writers disagree on 7, 7.0 and "7", sometimes within one file."""
    return str(int(value) if type(value) is float and value.is_integer() else value).strip()


_Id = Annotated[str, BeforeValidator(normalise_id)]
_Numbers = list[Annotated[float, Field(allow_inf_nan=False, gt=-MAX_COORDINATE, lt=MAX_COORDINATE)]]
_OTHER_NAMES = "coco_url", "filename", "path", "url", "flickr_url"


class _Entry(pydantic.BaseModel, extra="allow", coerce_numbers_to_str=True):
    id: _Id

    @property
    def extras(self) -> dict[str, Any]:
        return replace_nans(self.model_extra or {})


class _Category(_Entry):
    name: str | None


class _Image(_Entry):
    file_name: str | None = None
    width: float | None = None
    height: float | None = None
    unlabelled: tuple[str, ...] | None = None
    split: str | None = None
    epviewer: Any = None

    @property
    def name(self) -> object:
        """LVIS names a photo only by its address."""
        others = self.model_extra or {}
        return self.file_name or next(filter(None, map(others.get, _OTHER_NAMES)), None)


class _Annotation(TypedDict, total=False):
    """Not a model, which would take several times as long."""

    bbox: _Numbers | None
    segmentation: list[Annotated[_Numbers, Field(fail_fast=True)]]
    iscrowd: bool | None
    ignore: bool | None


class _File(pydantic.BaseModel):
    categories: list[_Category]
    images: list[Any]
    annotations: list[Any] = []  # a list of test photos has none
    licenses: Any = None
    info: Any = None


_checked_annotation = pydantic.TypeAdapter(_Annotation).validator.validate_python
_READ = {"id", "image_id", "category_id", "area", EXTENSION_KEY, *_Annotation.__annotations__}


@dataclass(frozen=True)
class CocoLabels:
    photos: list[LabelledPhoto]
    problems: list[str]  # one line for each entry that was set aside
    categories: list[str]  # those that the file declares. Nobody looked for any other


def read_coco(path: Path, images: Path | None = None) -> CocoLabels:
    """Photos are looked for in `images` or, without it, in the usual places beside the file."""
    listing = LabelListing(path.parent)
    read(listing, path, read_json(path))
    listing.formats = [LabelFormat.COCO]
    apply_source_checks(listing)
    found = zip(
        listing.photos,
        find_photos(listing, PhotoSearchOptions(images, search_subfolders=False)),
        strict=True,
    )
    photos = [to_labelled_photo(listing, listed, where) for listed, where in found]
    return CocoLabels(photos, listing.messages.problems, list(listing.categories))


def recognises(_file: Path, content: object) -> bool:
    return isinstance(content, dict) and {"images", "categories"} <= {*content}


def read(
    listing: LabelListing,
    path: Path,
    content: object,
    traces: bool = True,
    named_by: Path | None = None,
) -> None:
    """A bad entry is named and costs only itself. The `content` is used up.

    Without `traces`, a mask is its box. `named_by` is the file that lists the photos, if another.
    """
    try:
        file = _File.model_validate(content)
        names = {
            category.id: listing.register_label(category.name, path) for category in file.categories
        }
    except ValueError as error:
        raise UserError(
            f"{path}: not a COCO file of labels: {describe_validation_error(error)}"
        ) from error
    if len(names) < len(file.categories):
        raise UserError(f"{path}: two categories have the same id")
    listing.categories |= {names[category.id]: category.extras for category in file.categories}
    listing.declares_categories = True
    photos, refused = _images(listing, named_by or path, file, tuple(names.values()))
    maker = f"import:{path.name}"
    for listed in photos.values():
        listed.label_file = path

    strays: set[str | None] = set()  # the labels of the annotations that fit no photo
    for number, raw in enumerate(file.annotations):
        photo = label = None
        try:
            if not isinstance(raw, dict):
                raise ValueError("it is not an object")
            photo = photos.get(normalise_id(raw.get("image_id")))
            label = names.get(normalise_id(raw.get("category_id")))
            if photo is None:
                raise ValueError(f"no image has the id {raw.get('image_id')!s:.40}")
            if label is None:
                raise ValueError(f"no category has the id {raw.get('category_id')!s:.40}")
            shape, flaw = _shape(raw, label, maker, photo.frame, traces)
            photo.shapes.append(shape)
            raw.clear()  # so that the file and its shapes are never both in memory
            if flaw:
                listing.messages.add_note(
                    "object", flaw, f"{path}: annotations[{number}] ({label})"
                )
        except ValueError as error:
            if photo:
                listing.skip_shape(photo, f"annotations[{number}]", label, error)
            else:
                listing.report_problem(path, f"annotations[{number}]", error)
                if not isinstance(raw, dict) or normalise_id(raw.get("image_id")) not in refused:
                    strays.add(label)

    is_results = _is_detect_output(file.info)
    for photo in photos.values():
        if strays and not photo.shapes:  # they may be its own
            photo.skipped_labels.append(next(iter(strays)) if len(strays) == 1 else None)
        if is_results:
            photo.is_exhaustive = False
            photo.shapes = [replace(shape, draft=True) for shape in photo.shapes]
        _read_lvis_lists(photo, names)
    listing.photos += photos.values()


def _is_detect_output(info: object) -> bool:
    return isinstance(info, dict) and "epviewer" in info and "recipe" in info


def _read_lvis_lists(photo: ListedPhoto, names: Mapping[str, str]) -> None:
    """LVIS looks for a few categories in each photo, and may outline only some of their objects."""

    def labels_in(field: str) -> set[str] | None:
        if photo.is_epviewer_export or not isinstance(ids := photo.attributes.get(field), list):
            return None
        del photo.attributes[field]  # an export numbers the categories anew
        return {names[one] for one in map(normalise_id, ids) if one in names}

    photo.skipped_labels += sorted(labels_in("not_exhaustive_category_ids") or ())
    if (absent := labels_in("neg_category_ids")) is not None:
        photo.complete_labels = absent | {shape.label for shape in photo.shapes}


def _images(
    listing: LabelListing, path: Path, file: _File, labels: Sequence[str]
) -> tuple[dict[str, ListedPhoto], set[str]]:
    """The photos by their ids, and the ids of those that were set aside."""
    listed = file.licenses if isinstance(file.licenses, list) else []
    licences = {
        normalise_id(one.get("id")): replace_nans(one) for one in listed if isinstance(one, dict)
    }
    folders = _usual_folders(path, file.info)
    within = listing.dataset_folder_of(path, _split_part(path))
    file_split = split_from_file_stem(path.stem)
    photos: dict[str, ListedPhoto] = {}
    refused = set()
    for number, raw in enumerate(file.images):
        try:
            entry = _Image.model_validate(raw)
            name = parse_photo_name(entry.name)
            frame = parse_frame(entry.width, entry.height)
        except ValueError as error:
            listing.report_problem(path, f"images[{number}]", error)
            refused.add(normalise_id(raw.get("id")) if isinstance(raw, dict) else "")
            continue
        if entry.id in photos:
            raise UserError(f"{path}: two images have the id {entry.id}")
        photo = photos[entry.id] = ListedPhoto(
            path, name, frame, folders, within, categories=labels
        )
        listing.attach_extension(photo, entry.epviewer)
        photo.split = (entry.split or "").strip() or file_split
        photo.attributes = entry.extras
        if entry.split and photo.is_epviewer_export:
            photo.extension = photo.extension.model_copy(update={"split": entry.split})
        if entry.unlabelled:
            photo.extension = photo.extension.model_copy(update={"unlabelled": entry.unlabelled})
        for derived in DERIVED_ATTRIBUTES if entry.epviewer else ():
            photo.attributes.pop(derived, None)
        if licence := licences.get(normalise_id(photo.attributes.get("license"))):
            photo.attributes["license"] = licence
    return photos, refused


def _shape(
    raw: dict[str, Any], label: str, maker: str, frame: Frame | None, traces: bool
) -> tuple[Shape, str | None]:
    """And what is wrong with it, if it can be used all the same."""
    mask = raw.get("segmentation") or []
    runs = mask if isinstance(mask, dict) else None
    flat = isinstance(mask, list) and mask and not isinstance(mask[0], list)
    raw["segmentation"] = [] if runs else [mask] if flat else mask
    annotation = _checked_annotation(raw)
    own = parse_extension(EMPTY_SHAPE_EXTENSION, raw.get(EXTENSION_KEY))

    attributes = {}
    if not _READ.issuperset(raw):
        attributes = replace_nans({name: raw[name] for name in raw if name not in _READ})
        if isinstance(attributes.get("attributes"), dict):
            attributes |= attributes.pop("attributes")
    for name in ("iscrowd", "ignore"):
        if annotation.get(name):
            attributes[name] = 1

    outlines = annotation["segmentation"]
    flaw = None
    parts = _parts(outlines)
    if len(parts) < len(outlines) and any(0 < len(outline) < 6 for outline in outlines):
        flaw = "with a polygon of under three points, kept without it"
    original: dict[str, Any] = {}
    if (
        type(area := raw.get("area", "")) in (int, float)
        and 0 <= area < MAX_COORDINATE * MAX_COORDINATE
    ):
        original["area"] = area
    corners = _corners(annotation.get("bbox"), bool(own.kind))
    if runs and (traces or not corners):
        try:
            outline = _traced(runs, label, frame)
        except ValueError as error:
            if not corners:
                raise
            flaw = f"kept as only a box, because {error}"
        else:
            parts = outline.parts
            original = {**outline.original, **original, "segmentation": runs}
    if not own.maker and not runs and is_box_outline(parts, corners):
        parts = ()  # many tools give a box this outline, so that it has a mask
    if parts and corners:
        original["box"] = [*corners[0], *corners[1]]
    elif not (parts or corners):
        raise ValueError("it has neither a box nor a polygon of three points")
    shape = Shape(
        label=label,
        kind=ShapeKind.POLYGON if parts else ShapeKind.BOX,
        parts=parts or (corners,),
        attributes=attributes,
        maker=own.maker or maker,
        original=original,
    )
    return restore_exported_shape(shape, own) if own.maker or own.kind else normalise_attributes(
        shape
    ), flaw


def _parts(outlines: Sequence[list[float]]) -> tuple[Points, ...]:
    parts = []
    count = 0
    for outline in outlines:
        if len(outline) % 2:
            raise ValueError("a polygon has an odd number of coordinates")
        check_vertex_count(count := count + len(outline) // 2)
        if len(outline) >= 6:
            parts.append(tuple(zip(outline[::2], outline[1::2], strict=True)))
    return tuple(parts)


def _corners(bbox: list[float] | None, may_be_zero: bool) -> Points:
    if bbox and len(bbox) != 4:
        raise ValueError("bbox needs four numbers")
    if not bbox or not (may_be_zero or any(bbox)):
        return ()
    x, y, width, height = bbox
    if width < 0:
        x = x + width
        width = -width
    if height < 0:
        y = y + height
        height = -height
    return (x, y), (x + width, y + height)


def _traced(runs: Mapping[str, Any], label: str, frame: Frame | None) -> Shape:
    if frame and runs.get("size") != [frame.height, frame.width]:
        raise ValueError("its mask is not of the photo's size")
    return masks.mask_to_shape(label, *masks.decode_rle(runs), None)


def _split_part(path: Path) -> str:
    last = path.stem.rpartition("_")[2]
    return last if split_from_name(last) else ""


def _usual_folders(path: Path, info: object) -> list[Path]:
    here = path.parent
    split = path.stem.removeprefix("instances_")
    above = here.resolve().parent
    usual = [here / split, here, here / "images", above / split, above / "images" / split]
    usual += [above / "images", here / "data"]
    if part := _split_part(path):  # as for person_keypoints_val2017.json
        usual += [here / part, above / part, above / "images" / part]
    if not isinstance(info, dict):
        return usual
    if veiled := resolve_hashed_path(here, info.get(HASHED_IMAGES_FIELD)):
        return [veiled, *usual]
    stated = info.get("images")
    return [here / stated, *usual] if isinstance(stated, str) and stated.isprintable() else usual
