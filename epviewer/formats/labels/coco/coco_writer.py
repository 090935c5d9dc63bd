"""COCO JSON: writing labelled photos. What COCO has no field for goes under `epviewer`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic_core

from epviewer.formats.common.extension import build_photo_extension
from epviewer.formats.labels.coco.coco_fields import AnnotationFields, cut_fields, whole_fields
from epviewer.records.labels import EXTENSION_KEY, Label, LabelledPhoto
from epviewer.util.files import atomic_write

# The fields of a photo's extension that stay under `epviewer`. The others go in the image itself.
_EXTENSION_ONLY_FIELDS = (
    "done",
    "plane",
    "known_as",
    "unsized",
    "complete",
    "hash",
    "copy_hash",
    "baseline",
    "drafts",
)


@dataclass(frozen=True)
class EdgeCounts:
    """How many shapes a file has cut at their photo's edge, and how many were wholly beyond it."""

    cut: int
    outside: int


def write_coco(
    path: Path,
    labels: Sequence[Label],
    photos: Sequence[LabelledPhoto],
    info: Mapping[str, Any],
    photo_ids: Sequence[int] = (),
) -> EdgeCounts:
    """Write photos, each with the attribute `file_name`. Ids count from 1 unless they are given."""
    photos_by_id = dict(zip(photo_ids or range(1, len(photos) + 1), photos, strict=True))
    category_ids = {label.name: index + 1 for index, label in enumerate(labels)}
    images = [_image(photo) | {"id": image_id} for image_id, photo in photos_by_id.items()]
    licences = _extract_licences(images)
    annotations: list[AnnotationFields] = []
    for photo, image in zip(photos, images, strict=True):
        for fields in _annotations(photo, image, category_ids):
            annotations.append({"id": len(annotations) + 1, **fields})
    content = {
        "info": info,
        "licenses": licences,
        "categories": [
            {**label.attributes, "id": category_ids[label.name], "name": label.name}
            for label in labels
        ],
        "images": images,
        "annotations": annotations,
    }
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        # In ASCII, because pycocotools reads it in the locale's encoding.
        file.write(pydantic_core.to_json(content, ensure_ascii=True, inf_nan_mode="null"))
        file.write(b"\n")
    return EdgeCounts(
        cut=sum("uncut" in annotation[EXTENSION_KEY] for annotation in annotations),
        outside=sum(len(photo.shapes) for photo in photos) - len(annotations),
    )


def _image(photo: LabelledPhoto) -> dict[str, Any]:
    image = {**photo.attributes, "width": photo.frame.width, "height": photo.frame.height}
    extension = {}
    for name, value in build_photo_extension(photo, native=photo.attributes).items():
        if name in _EXTENSION_ONLY_FIELDS:
            extension[name] = value
        else:
            image[name] = value
    image[EXTENSION_KEY] = extension
    return image


def _extract_licences(images: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Put an id in the place of each image's licence, and return the distinct licences."""
    licences_by_text: dict[str, dict[str, Any]] = {}
    for image in images:
        if isinstance(image.get("license"), dict):
            licence = {name: value for name, value in image["license"].items() if name != "id"}
            text = json.dumps(licence, sort_keys=True)
            licences_by_text.setdefault(text, licence | {"id": len(licences_by_text) + 1})
            image["license"] = licences_by_text[text]["id"]
    return list(licences_by_text.values())


def _annotations(
    photo: LabelledPhoto, image: dict[str, Any], category_ids: Mapping[str, int]
) -> Iterator[AnnotationFields]:
    """A photo's annotations, with no id of their own yet.

    A shape that is wholly outside the photo gets none. It goes into the image's extension.
    """
    all_fields: Sequence[AnnotationFields | None]
    if photo.extension.get("unsized"):  # nobody knows where its edge is
        all_fields = whole_fields(photo.shapes)
    else:
        all_fields = cut_fields(photo.shapes, photo.frame)
    for index, (shape, fields) in enumerate(zip(photo.shapes, all_fields, strict=True)):
        if fields:
            yield {"image_id": image["id"], "category_id": category_ids[shape.label], **fields}
        else:
            outside = {"index": index, "label": shape.label, "annotation": whole_fields([shape])[0]}
            image[EXTENSION_KEY].setdefault("outside", []).append(outside)
