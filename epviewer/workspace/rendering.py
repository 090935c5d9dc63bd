"""Writing a folder of rendered photos with their labels."""

import os
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
from PIL import Image

from epviewer.formats.coco_writer import write_coco
from epviewer.geometry.frame import Frame
from epviewer.priors.parameters import shipped_priors
from epviewer.render.developing import develop
from epviewer.render.labelling import TABLE, labelled
from epviewer.render.staging import draw_stage
from epviewer.render.tracing import mitsuba, trace
from epviewer.scene.errors import UserError
from epviewer.scene.files import replacing
from epviewer.scene.labels import Label, LabelledPhoto
from epviewer.scene.progress import Report

IMAGES, LABELS = "images", "labels.json"
QUALITY = 92


@dataclass(frozen=True)
class Shoot:
    frame: Frame
    samples: int  # paths a pixel
    long: bool = False  # the tables are long and full


def render_folder(out: Path, count: int, seed: int, shoot: Shoot, report: Report) -> int:
    """Returns the number of shapes. If it is cut short, the finished photos get their labels."""
    paths = [out / IMAGES / f"{seed}-{number:04}.jpg" for number in range(count)]
    if taken := next(filter(os.path.lexists, [out / LABELS, *paths]), None):
        raise UserError(f"{taken}: there is a file of that name already; choose another folder")
    variant, photos = mitsuba().variant(), list[LabelledPhoto]()
    (out / IMAGES).mkdir(parents=True, exist_ok=True)
    try:
        for number, path in enumerate(paths):
            report("Rendering", number, count)
            photos.append(render_photo(path, shoot, np.random.default_rng([seed, number])))
    finally:
        if photos:
            info = {"description": "Rendered scenes, not photographs", "images": IMAGES}
            info |= {"epviewer": version("epviewer"), "variant": variant}
            settings = {"seed": seed, "samples": shoot.samples, "long": shoot.long}
            write_coco(out / LABELS, rendered_labels(), photos, info | settings)
    return sum(len(photo.shapes) for photo in photos)


def rendered_labels() -> list[Label]:
    return [Label(name) for name in (*shipped_priors().names, TABLE)]


def render_photo(path: Path, shoot: Shoot, rng: np.random.Generator) -> LabelledPhoto:
    stage = draw_stage(shipped_priors(), shoot.frame, shoot.long, rng)
    photo = labelled(stage, path)
    pixels = develop(trace(stage, shoot.samples, rng), rng)
    with replacing(path) as draft:
        Image.fromarray(pixels).save(draft, quality=QUALITY)
    return replace(photo, attributes={**photo.attributes, "file_name": path.name})
