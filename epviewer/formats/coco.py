"""COCO JSON: reading labelled photos."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import numpy as np
import pydantic
from pydantic import BeforeValidator, FiniteFloat, PositiveInt

from epviewer.geometry import boxes
from epviewer.geometry.frame import Frame
from epviewer.scene.errors import UserError
from epviewer.scene.files import first_problem, read_text
from epviewer.scene.labels import LabelledPhoto, Shape


def _identifier(value: object) -> str:
    """Writers disagree on 7, 7.0 and "7", sometimes within one file."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


_Id = Annotated[str, BeforeValidator(_identifier)]


class _Category(pydantic.BaseModel, coerce_numbers_to_str=True):
    id: _Id
    name: str


class _Image(pydantic.BaseModel):
    id: _Id
    file_name: str
    width: PositiveInt
    height: PositiveInt
    unlabelled: tuple[str, ...] | None = None


class _Annotation(pydantic.BaseModel):
    image_id: _Id
    category_id: _Id
    bbox: list[FiniteFloat] | None = None
    segmentation: list[list[FiniteFloat]] | list[FiniteFloat] | dict[str, Any] | None = None
    iscrowd: bool | None = None
    ignore: bool | None = None


class _File(pydantic.BaseModel):
    categories: list[_Category]
    images: list[Any]
    annotations: list[Any]


@dataclass(frozen=True)
class CocoLabels:
    photos: list[LabelledPhoto]
    problems: list[str]  # one line for each entry that was set aside


def read_coco(path: Path, images: Path | None = None) -> CocoLabels:
    """The labelled photos of a COCO file. A bad entry is named and costs only itself.

    Photos are looked for in `images` or, without it, in the usual places beside the file.
    """
    file = _parse(path)
    names = {category.id: category.name.strip() for category in file.categories}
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
    for number, raw in enumerate(file.annotations):
        try:
            annotation = _Annotation.model_validate(raw)
            if annotation.image_id not in entries:
                raise ValueError(f"no image has the id {annotation.image_id}")
            if annotation.category_id not in names:
                raise ValueError(f"no category has the id {annotation.category_id}")
            shapes[annotation.image_id].append(_shape(annotation, names[annotation.category_id]))
        except ValueError as error:
            why = first_problem(error) if isinstance(error, pydantic.ValidationError) else error
            problems.append(f"{path}: annotations[{number}]: {why}")

    folders = [images] if images else _usual_folders(path)
    photos = [
        LabelledPhoto(
            _locate(entry.file_name, folders),
            Frame(entry.width, entry.height),
            tuple(shapes[entry.id]),
            entry.unlabelled or (),
        )
        for entry in entries.values()
    ]
    return CocoLabels(photos, problems)


def _parse(path: Path) -> _File:
    try:
        return _File.model_validate(json.loads(read_text(path)))
    except pydantic.ValidationError as error:
        raise UserError(f"{path}: not a COCO file of labels: {first_problem(error)}") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: not valid JSON: {error}") from error


def _shape(annotation: _Annotation, label: str) -> Shape:
    outlines: list[Any] = []
    if isinstance(annotation.segmentation, list) and annotation.segmentation:
        nested = isinstance(annotation.segmentation[0], list)
        outlines = annotation.segmentation if nested else [annotation.segmentation]
    if any(len(outline) % 2 for outline in outlines):
        raise ValueError("a polygon has an odd number of coordinates")
    parts = tuple(np.reshape(outline, (-1, 2)) for outline in outlines if len(outline) >= 6)
    if annotation.bbox and len(annotation.bbox) != 4:
        raise ValueError("bbox needs four numbers")
    if annotation.bbox and any(annotation.bbox):
        x, y, width, height = annotation.bbox
        box = boxes.around(np.array([[x, y], [x + width, y + height]]))
    elif parts:
        box = boxes.around(np.vstack(parts))
    else:
        raise ValueError("it has neither a box nor a polygon")
    return Shape(label, box, parts, bool(annotation.iscrowd), bool(annotation.ignore))


def _usual_folders(path: Path) -> list[Path]:
    here, split = path.parent, path.stem.removeprefix("instances_")
    above = here.absolute().parent
    return [here / split, here, here / "images", above / split, above / "images" / split]


def _locate(file_name: str, folders: list[Path]) -> Path:
    """The first place that has the photo or, failing that, the likeliest place for it."""
    name = PureWindowsPath(file_name).as_posix()  # accepts both kinds of slash
    places = [folder / name for folder in folders]
    likeliest = next((folder for folder in folders if folder.is_dir()), folders[0]) / name
    return next((place for place in places if place.is_file()), likeliest)
