"""COCO JSON: reading labelled photos. What epviewer has no place for becomes attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import pydantic
from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from epviewer.formats import masks
from epviewer.formats.dialects import is_rectangle, understood
from epviewer.formats.finding import Places, find_photos
from epviewer.formats.judging import judge
from epviewer.formats.kinds import Format
from epviewer.formats.listing import Listed, Listing, photo_name
from epviewer.formats.locating import labelled
from epviewer.formats.own import DERIVED, NO_SHAPE, read_own, restored
from epviewer.formats.parsing import check_vertices, plain, read_json, stated_frame
from epviewer.formats.veiled_paths import VEILED_IMAGES, unveiled
from epviewer.geometry.frame import Frame
from epviewer.scene.errors import UserError
from epviewer.scene.files import first_problem
from epviewer.scene.labels import FARTHEST, OWN, Kind, LabelledPhoto, Points, Shape
from epviewer.scene.splits import split_named, split_of_file


def identifier(value: object) -> str:
    """Writers disagree on 7, 7.0 and "7", sometimes within one file."""
    return str(int(value) if type(value) is float and value.is_integer() else value).strip()


_Id = Annotated[str, BeforeValidator(identifier)]
_Numbers = list[Annotated[float, Field(allow_inf_nan=False, gt=-FARTHEST, lt=FARTHEST)]]
_OTHER_NAMES = "coco_url", "filename", "path", "url", "flickr_url"


class _Entry(pydantic.BaseModel, extra="allow", coerce_numbers_to_str=True):
    id: _Id

    @property
    def extras(self) -> dict[str, Any]:
        return plain(self.model_extra or {})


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
_READ = {"id", "image_id", "category_id", "area", OWN, *_Annotation.__annotations__}


@dataclass(frozen=True)
class CocoLabels:
    photos: list[LabelledPhoto]
    problems: list[str]  # one line for each entry that was set aside
    categories: list[str]  # those that the file declares. Nobody looked for any other


def read_coco(path: Path, images: Path | None = None) -> CocoLabels:
    """Photos are looked for in `images` or, without it, in the usual places beside the file."""
    listing = Listing(path.parent)
    read(listing, path, read_json(path))
    listing.formats = [Format.COCO]
    judge(listing)
    found = zip(listing.photos, find_photos(listing, Places(images, searches=False)), strict=True)
    photos = [labelled(listing, listed, where) for listed, where in found]
    return CocoLabels(photos, listing.remarks.problems, list(listing.categories))


def recognises(content: object) -> bool:
    return isinstance(content, dict) and {"images", "categories"} <= {*content}


def read(
    listing: Listing, path: Path, content: object, traces: bool = True, named_by: Path | None = None
) -> None:
    """A bad entry is named and costs only itself. The `content` is used up.

    Without `traces`, a mask is its box. `named_by` is the file that lists the photos, if another.
    """
    try:
        file = _File.model_validate(content)
        names = {category.id: listing.label(category.name, path) for category in file.categories}
    except ValueError as error:
        raise UserError(f"{path}: not a COCO file of labels: {first_problem(error)}") from error
    if len(names) < len(file.categories):
        raise UserError(f"{path}: two categories have the same id")
    listing.categories |= {names[category.id]: category.extras for category in file.categories}
    listing.declares_categories = True
    photos, refused = _images(listing, named_by or path, file, tuple(names.values()))
    maker = f"import:{path.name}"
    for listed in photos.values():
        listed.file = path

    strays: set[str | None] = set()  # the labels of the annotations that fit no photo
    for number, raw in enumerate(file.annotations):
        photo = label = None
        try:
            if not isinstance(raw, dict):
                raise ValueError("it is not an object")
            photo = photos.get(identifier(raw.get("image_id")))
            label = names.get(identifier(raw.get("category_id")))
            if photo is None:
                raise ValueError(f"no image has the id {raw.get('image_id')!s:.40}")
            if label is None:
                raise ValueError(f"no category has the id {raw.get('category_id')!s:.40}")
            shape, flaw = _shape(raw, label, maker, photo.frame, traces)
            photo.shapes.append(shape)
            raw.clear()  # so that the file and its shapes are never both in memory
            if flaw:
                listing.remarks.note("object", flaw, f"{path}: annotations[{number}] ({label})")
        except ValueError as error:
            if photo:
                listing.lose(photo, f"annotations[{number}]", label, error)
            else:
                listing.set_aside(path, f"annotations[{number}]", error)
                if not isinstance(raw, dict) or identifier(raw.get("image_id")) not in refused:
                    strays.add(label)

    is_results = _is_detect_output(file.info)
    for photo in photos.values():
        if strays and not photo.shapes:  # they may be its own
            photo.lost.append(next(iter(strays)) if len(strays) == 1 else None)
        if is_results:
            photo.says_all = False
            photo.shapes = [replace(shape, draft=True) for shape in photo.shapes]
        _read_lvis_lists(photo, names)
    listing.photos += photos.values()


def _is_detect_output(info: object) -> bool:
    return isinstance(info, dict) and "epviewer" in info and "recipe" in info


def _read_lvis_lists(photo: Listed, names: Mapping[str, str]) -> None:
    """LVIS looks for a few categories in each photo, and may outline only some of their objects."""

    def labels_in(field: str) -> set[str] | None:
        if photo.is_ours or not isinstance(ids := photo.attributes.get(field), list):
            return None
        del photo.attributes[field]  # an export numbers the categories anew
        return {names[one] for one in map(identifier, ids) if one in names}

    photo.lost += sorted(labels_in("not_exhaustive_category_ids") or ())
    if (absent := labels_in("neg_category_ids")) is not None:
        photo.looked_for = absent | {shape.label for shape in photo.shapes}


def _images(
    listing: Listing, path: Path, file: _File, labels: Sequence[str]
) -> tuple[dict[str, Listed], set[str]]:
    """The photos by their ids, and the ids of those that were set aside."""
    listed = file.licenses if isinstance(file.licenses, list) else []
    licences = {identifier(one.get("id")): plain(one) for one in listed if isinstance(one, dict)}
    folders = _usual_folders(path, file.info)
    within = listing.within(path, _split_part(path))
    file_split = split_of_file(path.stem)
    photos: dict[str, Listed] = {}
    refused = set()
    for number, raw in enumerate(file.images):
        try:
            entry = _Image.model_validate(raw)
            name = photo_name(entry.name)
            frame = stated_frame(entry.width, entry.height)
        except ValueError as error:
            listing.set_aside(path, f"images[{number}]", error)
            refused.add(identifier(raw.get("id")) if isinstance(raw, dict) else "")
            continue
        if entry.id in photos:
            raise UserError(f"{path}: two images have the id {entry.id}")
        photo = photos[entry.id] = Listed(path, name, frame, folders, within, categories=labels)
        listing.read_own(photo, entry.epviewer)
        photo.split = (entry.split or "").strip() or file_split
        photo.attributes = entry.extras
        if entry.split and photo.is_ours:
            photo.own = photo.own.model_copy(update={"split": entry.split})
        if entry.unlabelled:
            photo.own = photo.own.model_copy(update={"unlabelled": entry.unlabelled})
        for derived in DERIVED if entry.epviewer else ():
            photo.attributes.pop(derived, None)
        if licence := licences.get(identifier(photo.attributes.get("license"))):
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
    annotation, own = _checked_annotation(raw), read_own(NO_SHAPE, raw.get(OWN))

    attributes = {}
    if not _READ.issuperset(raw):
        attributes = plain({name: raw[name] for name in raw if name not in _READ})
        if isinstance(attributes.get("attributes"), dict):
            attributes |= attributes.pop("attributes")
    for name in ("iscrowd", "ignore"):
        if annotation.get(name):
            attributes[name] = 1

    outlines, flaw = annotation["segmentation"], None
    parts = _parts(outlines)
    if len(parts) < len(outlines) and any(0 < len(outline) < 6 for outline in outlines):
        flaw = "with a polygon of under three points, kept without it"
    original: dict[str, Any] = {}
    if type(area := raw.get("area", "")) in (int, float) and 0 <= area < FARTHEST * FARTHEST:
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
            parts, original = outline.parts, {**outline.original, **original, "segmentation": runs}
    if not own.maker and not runs and is_rectangle(parts, corners):
        parts = ()  # many tools give a box this outline, so that it has a mask
    if parts and corners:
        original["box"] = [*corners[0], *corners[1]]
    elif not (parts or corners):
        raise ValueError("it has neither a box nor a polygon of three points")
    shape = Shape(
        label=label,
        kind=Kind.POLYGON if parts else Kind.BOX,
        parts=parts or (corners,),
        attributes=attributes,
        maker=own.maker or maker,
        original=original,
    )
    return restored(shape, own) if own.maker or own.kind else understood(shape), flaw


def _parts(outlines: Sequence[list[float]]) -> tuple[Points, ...]:
    parts, count = [], 0
    for outline in outlines:
        if len(outline) % 2:
            raise ValueError("a polygon has an odd number of coordinates")
        check_vertices(count := count + len(outline) // 2)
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
        x, width = x + width, -width
    if height < 0:
        y, height = y + height, -height
    return (x, y), (x + width, y + height)


def _traced(runs: Mapping[str, Any], label: str, frame: Frame | None) -> Shape:
    if frame and runs.get("size") != [frame.height, frame.width]:
        raise ValueError("its mask is not of the photo's size")
    return masks.traced(label, *masks.decoded(runs), None)


def _split_part(path: Path) -> str:
    last = path.stem.rpartition("_")[2]
    return last if split_named(last) else ""


def _usual_folders(path: Path, info: object) -> list[Path]:
    here, split = path.parent, path.stem.removeprefix("instances_")
    above = here.resolve().parent
    usual = [here / split, here, here / "images", above / split, above / "images" / split]
    usual += [above / "images", here / "data"]
    if part := _split_part(path):  # as for person_keypoints_val2017.json
        usual += [here / part, above / part, above / "images" / part]
    if not isinstance(info, dict):
        return usual
    if veiled := unveiled(here, info.get(VEILED_IMAGES)):
        return [veiled, *usual]
    stated = info.get("images")
    return [here / stated, *usual] if isinstance(stated, str) and stated.isprintable() else usual
