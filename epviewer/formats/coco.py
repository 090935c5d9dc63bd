"""COCO JSON: reading labelled photos. What epviewer has no place for becomes attributes."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import numpy as np
import pydantic
import pydantic_core
from pydantic import BeforeValidator, Field

from epviewer.geometry import boxes
from epviewer.geometry.frame import Frame
from epviewer.scene.errors import UserError
from epviewer.scene.files import first_problem, read_text
from epviewer.scene.labels import Kind, LabelledPhoto, Plane, Points, Shape, as_points, box_shape

LIMIT = 10**7  # pixels
DERIVED = "homography", "metric", "reliable"  # what `export` works out from an image's plane


def _identifier(value: object) -> str:
    """Writers disagree on 7, 7.0 and "7", sometimes within one file."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


_Id = Annotated[str, BeforeValidator(_identifier)]


_Coordinate = Annotated[float, Field(allow_inf_nan=False, gt=-LIMIT, lt=LIMIT)]
_Side = Annotated[int, Field(gt=0, lt=LIMIT)]


class _Entry(pydantic.BaseModel, extra="allow", coerce_numbers_to_str=True):
    @property
    def extras(self) -> dict[str, Any]:
        return dict(pydantic_core.to_jsonable_python(self.model_extra, inf_nan_mode="null"))


class _Category(_Entry):
    id: _Id
    name: Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]


class _OwnImage(pydantic.BaseModel, allow_inf_nan=False):
    """What `export` writes under `epviewer`."""

    done: bool | None = None
    plane: Plane | None = None


class _Image(_Entry):
    id: _Id
    file_name: Annotated[str, Field(pattern=r"^[^\x00]+$")]
    width: _Side
    height: _Side
    unlabelled: tuple[str, ...] | None = None
    split: str | None = None
    epviewer: _OwnImage = _OwnImage()


class _OwnShape(pydantic.BaseModel):
    maker: str | None = None
    kind: Kind | None = None
    parts: tuple[Points, ...] = ()


class _Annotation(_Entry):
    image_id: _Id
    category_id: _Id
    bbox: list[_Coordinate] | None = None
    segmentation: list[list[_Coordinate]] | list[_Coordinate] | dict[str, Any] | None = None
    iscrowd: bool | None = None
    ignore: bool | None = None
    epviewer: _OwnShape = _OwnShape()


class _File(pydantic.BaseModel):
    categories: list[_Category]
    images: list[Any]
    annotations: list[Any]
    licenses: Any = None
    info: Any = None


@dataclass(frozen=True)
class CocoLabels:
    photos: list[LabelledPhoto]
    categories: dict[str, dict[str, Any]]  # the attributes of each, by name
    problems: list[str]  # one line for each entry that was set aside


def read_coco(path: Path, images: Path | None = None, also: Sequence[Path] = ()) -> CocoLabels:
    """The labelled photos of a COCO file. A bad entry is named and costs only itself.

    Photos are looked for in `images` or, without it, in the usual places beside the file and
    then in `also`.
    """
    return labels_in(read_json(path), path, images, also)


def labels_in(
    content: object, path: Path, images: Path | None = None, also: Sequence[Path] = ()
) -> CocoLabels:
    try:
        file = _File.model_validate(content)
    except pydantic.ValidationError as error:
        raise UserError(f"{path}: not a COCO file of labels: {first_problem(error)}") from error
    names = {category.id: category.name for category in file.categories}
    if len(names) < len(file.categories):
        raise UserError(f"{path}: two categories have the same id")
    problems: list[str] = []

    entries: dict[str, _Image] = {}
    for number, raw in enumerate(file.images):
        try:
            entry = _Image.model_validate(raw)
        except pydantic.ValidationError as error:
            problems.append(f"{path}: images[{number}]: {first_problem(error)}")
            continue
        if entries.setdefault(entry.id, entry) is not entry:
            raise UserError(f"{path}: two images have the id {entry.id}")

    shapes: dict[str, list[Shape]] = defaultdict(list)
    incomplete: dict[str, list[str]] = defaultdict(list)
    for number, raw in enumerate(file.annotations):
        try:
            annotation = _Annotation.model_validate(raw)
            if annotation.image_id not in entries:
                raise ValueError(f"no image has the id {annotation.image_id}")
            if annotation.category_id not in names:
                raise ValueError(f"no category has the id {annotation.category_id}")
            shape = _shape(annotation, names[annotation.category_id], f"import:{path.name}")
            shapes[annotation.image_id].append(shape)
        except ValueError as error:
            why = first_problem(error) if isinstance(error, pydantic.ValidationError) else error
            problems.append(f"{path}: annotations[{number}]: {why}")
            if isinstance(raw, dict):  # its object must not pass for background
                lost = names.get(_identifier(raw.get("category_id")))
                incomplete[_identifier(raw.get("image_id"))] += [lost] if lost else names.values()

    folders = [images] if images else [*_usual_folders(path, file.info), *also]
    listed = file.licenses if isinstance(file.licenses, list) else []
    licences = {_identifier(one.get("id")): one for one in listed if isinstance(one, dict)}
    # A detector's results say nothing about what a photo lacks.
    is_results = any(shape.draft for some in shapes.values() for shape in some)
    # Both kinds of slash are accepted.
    file_names = [PureWindowsPath(entry.file_name).as_posix() for entry in entries.values()]
    photos = []
    for entry, name, file_path in zip(
        entries.values(), file_names, _located(file_names, folders), strict=True
    ):
        attributes = entry.extras | {"file_name": name}
        for derived in DERIVED if entry.epviewer.plane else ():
            attributes.pop(derived, None)
        if licence := licences.get(_identifier(attributes.get("license"))):
            attributes["license"] = pydantic_core.to_jsonable_python(licence, inf_nan_mode="null")
        unlabelled = tuple(names.values()) if is_results else entry.unlabelled or ()
        done = not unlabelled if entry.epviewer.done is None else entry.epviewer.done
        photos.append(
            LabelledPhoto(
                file_path,
                Frame(entry.width, entry.height),
                tuple(shapes[entry.id]),
                (*unlabelled, *incomplete[entry.id]),
                entry.epviewer.plane,
                entry.split or "",
                done and not incomplete[entry.id],
                attributes,
            )
        )
    return CocoLabels(photos, {c.name: c.extras for c in file.categories}, problems)


def read_json(path: Path) -> object:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: not valid JSON: {error}") from error


def _shape(annotation: _Annotation, label: str, maker: str) -> Shape:
    own, attributes = annotation.epviewer, annotation.extras
    attributes.pop("id", None)
    area = attributes.pop("area", None)
    if isinstance(attributes.get("attributes"), dict):
        attributes |= attributes.pop("attributes")
    attributes |= {name: 1 for name in ("iscrowd", "ignore") if getattr(annotation, name)}
    score = attributes.get("score")
    is_guess = isinstance(score, int | float) and score < 1 and not own.maker
    fields: dict[str, Any] = {
        "attributes": attributes,
        "maker": own.maker or maker,
        "draft": is_guess,
    }
    if own.kind:
        shape = Shape(label, own.kind, own.parts, **fields)
        shape.check()
        return shape

    mask, outlines = annotation.segmentation, []
    if isinstance(mask, list) and mask:
        outlines = [np.array(o) for o in (mask if isinstance(mask[0], list) else [mask])]
    if any(len(outline) % 2 for outline in outlines):
        raise ValueError("a polygon has an odd number of coordinates")
    parts = tuple(as_points(o.reshape(-1, 2)) for o in outlines if len(o) >= 6)
    if annotation.bbox and len(annotation.bbox) != 4:
        raise ValueError("bbox needs four numbers")
    original: dict[str, Any] = {"area": area} if isinstance(area, int | float) else {}
    if isinstance(mask, dict) and mask:
        original["segmentation"] = pydantic_core.to_jsonable_python(mask, inf_nan_mode="null")
    if annotation.bbox and any(annotation.bbox):
        x, y, width, height = annotation.bbox
        box = boxes.around(np.array([[x, y], [x + width, y + height]]))
        if not parts:
            return box_shape(label, box, original=original, **fields)
        original["box"] = box.tolist()
    elif not parts:
        raise ValueError("it has neither a box nor a polygon")
    return Shape(label, Kind.POLYGON, parts, original=original, **fields)


def _usual_folders(path: Path, info: object) -> list[Path]:
    here, split = path.parent, path.stem.removeprefix("instances_")
    above = here.resolve().parent
    usual = [here / split, here, here / "images", above / split, above / "images" / split]
    usual.append(above / "images")
    stated = info.get("images") if isinstance(info, dict) else None
    return [here / stated, *usual] if isinstance(stated, str) and stated.isprintable() else usual


def _located(names: list[str], folders: list[Path]) -> list[Path]:
    """The first folder that has each photo. An absent one is expected where others were found."""
    found = [next((f for f in folders if os.path.isfile(f / name)), None) for name in names]
    likeliest = next(filter(None, found), folders[0])
    return [(folder or likeliest) / name for folder, name in zip(found, names, strict=True)]
