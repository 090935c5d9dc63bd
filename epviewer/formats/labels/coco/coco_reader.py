"""COCO JSON: reading labelled photos. What epviewer has no field for becomes attributes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pydantic
from pydantic import BeforeValidator

from epviewer.formats.common.extension import DERIVED_ATTRIBUTES
from epviewer.formats.common.hashed_paths import HASHED_IMAGES_FIELD, resolve_hashed_path
from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.common.parsing import parse_frame, read_json, replace_nans
from epviewer.formats.labels.coco.coco_annotations import parse_annotation
from epviewer.formats.labels.coco.detect_output import adopt_as_drafts, is_detect_output
from epviewer.formats.labels.reading.conversion import to_labelled_photo
from epviewer.formats.labels.reading.listing import (
    LabelListing,
    ListedPhoto,
    NameSet,
    parse_photo_name,
)
from epviewer.formats.labels.reading.photo_search import PhotoSearchOptions, find_photos
from epviewer.formats.labels.reading.source_checks import apply_source_checks
from epviewer.records.labels import LabelledPhoto
from epviewer.records.splits import split_from_file_stem, split_from_name
from epviewer.util.errors import UserError
from epviewer.util.files import describe_validation_error

# What may name a photo that has no `file_name`. LVIS has only an address.
_OTHER_NAME_FIELDS = ("coco_url", "filename", "path", "url", "flickr_url")


def normalise_id(value: object) -> str:
    """An id as text. Writers disagree on 7, 7.0 and "7", sometimes within one file."""
    if type(value) is float and value.is_integer():
        value = int(value)
    return str(value).strip()


class _Entry(pydantic.BaseModel, extra="allow", coerce_numbers_to_str=True):
    id: Annotated[str, BeforeValidator(normalise_id)]

    @property
    def extras(self) -> dict[str, Any]:
        """The fields that the class does not name."""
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
        extras = self.model_extra or {}
        other_names = (extras[field] for field in _OTHER_NAME_FIELDS if extras.get(field))
        return self.file_name or next(other_names, None)


class _File(pydantic.BaseModel):
    """Its images and annotations are validated one by one, so that a bad one costs only itself."""

    categories: list[_Category]
    images: list[Any]
    annotations: list[Any] = []  # a list of test photos has none
    licenses: Any = None
    info: Any = None


@dataclass(frozen=True)
class CocoLabels:
    photos: list[LabelledPhoto]
    problems: list[str]  # one line for each entry that was skipped
    categories: list[str]  # those that the file declares. Nobody looked for any other


def read_coco(path: Path, images: Path | None = None) -> CocoLabels:
    """Read a COCO file without a project, as training and evaluation do.

    Photos are looked for in `images` or, without it, in the usual folders beside the file.
    """
    listing = LabelListing(path.parent)
    read(listing, path, read_json(path))
    listing.formats = [LabelFormat.COCO]
    apply_source_checks(listing)
    locations = find_photos(listing, PhotoSearchOptions(images, search_subfolders=False))
    photos = [
        to_labelled_photo(listing, listed_photo, location)
        for listed_photo, location in zip(listing.photos, locations, strict=True)
    ]
    return CocoLabels(
        photos=photos, problems=listing.messages.problems, categories=list(listing.categories)
    )


def recognises(_file: Path, content: object) -> bool:
    return isinstance(content, dict) and "images" in content and "categories" in content


def read(
    listing: LabelListing,
    file: Path,
    content: object,
    trace_masks: bool = True,
    id_file: Path | None = None,
) -> None:
    """Add a COCO file's photos to the listing. A bad entry is named and costs only itself.

    Without `trace_masks`, a mask is its box, and a plate's ellipse is not read. `id_file` is the
    file from which the images were taken, if that is another one.
    """
    try:
        coco = _File.model_validate(content)
        label_by_id = {
            category.id: listing.register_label(category.name, file) for category in coco.categories
        }
    except ValueError as error:
        reason = describe_validation_error(error)
        raise UserError(f"{file}: not a COCO file of labels: {reason}") from error
    if len(label_by_id) < len(coco.categories):
        raise UserError(f"{file}: two categories have the same id")
    for category in coco.categories:
        listing.categories[label_by_id[category.id]] = category.extras
    listing.declares_categories = True

    images = _read_images(listing, id_file or file, coco, dict.fromkeys(label_by_id.values()))
    for photo in images.photo_by_id.values():
        photo.label_file = file
    stray_labels = _read_annotations(listing, file, coco, images, label_by_id, trace_masks)

    for photo in images.photo_by_id.values():
        if stray_labels and not photo.shapes:  # they may be its own
            sole_label = next(iter(stray_labels)) if len(stray_labels) == 1 else None
            photo.skipped_labels.append(sole_label)
        if id_file is None and trace_masks:  # they are labels, and not a detector's results
            _add_outside_shapes(listing, photo)
        if is_detect_output(coco.info):
            adopt_as_drafts(photo, use_ellipses=trace_masks)
        if not photo.is_epviewer_export:
            _read_lvis_lists(photo, label_by_id)
        listing.photos.append(photo)


@dataclass(frozen=True)
class _Images:
    photo_by_id: dict[str, ListedPhoto]
    skipped_ids: set[str]


def _read_images(listing: LabelListing, file: Path, coco: _File, categories: NameSet) -> _Images:
    licence_by_id = _licences_by_id(coco.licenses)
    search_folders = _search_folders(file, coco.info)
    dataset_folder = listing.dataset_folder_of(file, _trailing_split_name(file))
    file_split = split_from_file_stem(file.stem)
    images = _Images(photo_by_id={}, skipped_ids=set())
    for index, raw in enumerate(coco.images):
        try:
            image = _Image.model_validate(raw)
            name = parse_photo_name(image.name)
            frame = parse_frame(image.width, image.height)
        except ValueError as error:
            listing.report_problem(file, f"images[{index}]", error)
            images.skipped_ids.add(normalise_id(raw.get("id")) if isinstance(raw, dict) else "")
            continue
        if image.id in images.photo_by_id:
            raise UserError(f"{file}: two images have the id {image.id}")
        photo = ListedPhoto(
            label_file=file,
            name=name,
            frame=frame,
            search_folders=search_folders,
            dataset_folder=dataset_folder,
            split=(image.split or "").strip() or file_split,
            attributes=_image_attributes(image, licence_by_id),
            categories=categories,
        )
        listing.attach_extension(photo, image.epviewer)
        if image.split and photo.is_epviewer_export:
            photo.extension = photo.extension.model_copy(update={"split": image.split})
        if image.unlabelled:
            photo.extension = photo.extension.model_copy(update={"unlabelled": image.unlabelled})
        images.photo_by_id[image.id] = photo
    return images


def _licences_by_id(licences: object) -> dict[str, dict[str, Any]]:
    if not isinstance(licences, list):
        return {}
    return {
        normalise_id(licence.get("id")): replace_nans(licence)
        for licence in licences
        if isinstance(licence, dict)
    }


def _image_attributes(image: _Image, licence_by_id: Mapping[str, Any]) -> dict[str, Any]:
    attributes = image.extras
    if image.epviewer:
        for name in DERIVED_ATTRIBUTES:
            attributes.pop(name, None)
    if licence := licence_by_id.get(normalise_id(attributes.get("license"))):
        attributes["license"] = licence
    return attributes


def _read_annotations(
    listing: LabelListing,
    file: Path,
    coco: _File,
    images: _Images,
    label_by_id: Mapping[str, str],
    trace_masks: bool,
) -> set[str | None]:
    """Give the photos their shapes. Returns the labels of the annotations that fit no photo."""
    maker = f"import:{file.name}"
    stray_labels: set[str | None] = set()
    for index, raw in enumerate(coco.annotations):
        location = f"annotations[{index}]"
        if not isinstance(raw, dict):
            listing.report_problem(file, location, ValueError("it is not an object"))
            stray_labels.add(None)
            continue
        image_id = normalise_id(raw.get("image_id"))
        photo = images.photo_by_id.get(image_id)
        label = label_by_id.get(normalise_id(raw.get("category_id")))
        if photo is None:
            reason = f"no image has the id {raw.get('image_id')!s:.40}"
            listing.report_problem(file, location, ValueError(reason))
            if image_id not in images.skipped_ids:
                stray_labels.add(label)
            continue
        try:
            if label is None:
                raise ValueError(f"no category has the id {raw.get('category_id')!s:.40}")
            shape, warning = parse_annotation(raw, label, maker, photo.frame, trace_masks)
        except ValueError as error:
            listing.skip_shape(photo, location, label, error)
            continue
        photo.shapes.append(shape)
        if warning:
            listing.messages.add_note("object", warning, f"{file}: {location} ({label})")
    return stray_labels


def _add_outside_shapes(listing: LabelListing, photo: ListedPhoto) -> None:
    """Put back the shapes that an export of ours kept from other tools.

    One whose category has been taken out of the file since then goes with it.
    """
    maker = f"import:{photo.label_file.name}"
    for outside in photo.extension.outside:
        if outside.label in (photo.categories or ()):
            with listing.catch_shape_errors(photo, f"a shape outside {photo.name}", outside.label):
                shape, _ = parse_annotation(
                    outside.annotation, outside.label, maker, photo.frame, trace_masks=True
                )
                photo.shapes.insert(outside.index, shape)


def _read_lvis_lists(photo: ListedPhoto, label_by_id: Mapping[str, str]) -> None:
    """LVIS looks for a few categories in each photo, and may outline only some of their objects."""

    def pop_labels(field: str) -> set[str] | None:
        if not isinstance(photo.attributes.get(field), list):
            return None
        ids = map(normalise_id, photo.attributes.pop(field))  # an export numbers them anew
        return {label_by_id[category_id] for category_id in ids if category_id in label_by_id}

    photo.skipped_labels += sorted(pop_labels("not_exhaustive_category_ids") or ())
    absent_labels = pop_labels("neg_category_ids")
    if absent_labels is not None:
        photo.complete_labels = absent_labels | {shape.label for shape in photo.shapes}


def _trailing_split_name(file: Path) -> str:
    """The "val2017" of person_keypoints_val2017.json, or "" if the name ends in no split."""
    _, _, ending = file.stem.rpartition("_")
    return ending if split_from_name(ending) else ""


def _search_folders(file: Path, info: object) -> list[Path]:
    """The folders in which a file's photos usually are, the likeliest first."""
    folder = file.parent
    parent = folder.resolve().parent
    name = file.stem.removeprefix("instances_")
    folders = [
        folder / name,
        folder,
        folder / "images",
        parent / name,
        parent / "images" / name,
        parent / "images",
        folder / "data",
    ]
    if split := _trailing_split_name(file):
        folders += [folder / split, parent / split, parent / "images" / split]
    if declared := _declared_images_folder(folder, info):
        folders.insert(0, declared)
    return folders


def _declared_images_folder(folder: Path, info: object) -> Path | None:
    """The photos' folder as an export of ours gives it in `info`, counted from the file's."""
    if not isinstance(info, dict):
        return None
    if resolved := resolve_hashed_path(folder, info.get(HASHED_IMAGES_FIELD)):
        return resolved
    relative_path = info.get("images")
    if isinstance(relative_path, str) and relative_path.isprintable():
        return folder / relative_path
    return None
