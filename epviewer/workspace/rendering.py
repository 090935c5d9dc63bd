"""Writing a folder of rendered photos with their labels."""

from collections.abc import Callable
from contextlib import AbstractContextManager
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
from epviewer.scene.files import replacing
from epviewer.scene.labels import Label, LabelledPhoto
from epviewer.scene.overwriting import NeedsForce, OutputGuard, first_of
from epviewer.scene.progress import Report

IMAGES, LABELS = "images", "labels.json"
QUALITY = 92
RENDERED = "rendered scenes"  # the kind of output


@dataclass(frozen=True)
class Shoot:
    frame: Frame
    samples: int  # paths a pixel
    long: bool = False  # the tables are long and full


def render_folder(
    out: Path, count: int, seed: int, shoot: Shoot, report: Report, guard: OutputGuard | None = None
) -> int:
    """Returns the number of shapes. If it is cut short, the finished photos get their labels."""
    guard = guard or OutputGuard(RENDERED)
    paths = [out / IMAGES / f"{seed}-{number:04}.jpg" for number in range(count)]
    guard.check(out / LABELS, *paths)
    stale = sorted(set(guard.own_files(out / IMAGES)) - set(paths))
    for path in stale:
        guard.check_replaceable(path)
    if stale and not guard.force:
        raise NeedsForce(f"{first_of(stale)}: an earlier picture, which would lose its labels")

    variant = mitsuba().variant()
    photos = []
    try:
        for number, path in enumerate(paths):
            report("Rendering", number, count)
            rng = np.random.default_rng([seed, number])
            photos.append(render_photo(path, shoot, rng, guard.writing))
    finally:
        if photos:
            info = {"description": "Rendered scenes, not photographs", "images": IMAGES}
            info |= {"epviewer": version("epviewer"), "variant": variant}
            settings = {"seed": seed, "samples": shoot.samples, "long": shoot.long}
            with guard.writing(out / LABELS) as draft:
                write_coco(draft, rendered_labels(), photos, info | settings)
            guard.remove_stale(*stale)
    return sum(len(photo.shapes) for photo in photos)


def rendered_labels() -> list[Label]:
    return [Label(name) for name in (*shipped_priors().names, TABLE)]


def render_photo(
    path: Path,
    shoot: Shoot,
    rng: np.random.Generator,
    writing: Callable[[Path], AbstractContextManager[Path]] = replacing,
) -> LabelledPhoto:
    stage = draw_stage(shipped_priors(), shoot.frame, shoot.long, rng)
    photo = labelled(stage, path)
    pixels = develop(trace(stage, shoot.samples, rng), rng)
    with writing(path) as draft:
        Image.fromarray(pixels).save(draft, quality=QUALITY)
    return replace(photo, attributes={**photo.attributes, "file_name": path.name})
