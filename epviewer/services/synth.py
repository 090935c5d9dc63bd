"""Writing a folder of rendered photos with their labels."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
from PIL import Image

from epviewer.formats.labels.coco.coco_writer import write_coco
from epviewer.geometry.frame import Frame
from epviewer.outputs.guard import NeedsForceError, OutputGuard, summarise_paths
from epviewer.priors.parameters import default_priors
from epviewer.records.labels import Label, LabelledPhoto
from epviewer.render.annotation import TABLE_LABEL, annotate_scene
from epviewer.render.postprocessing import postprocess
from epviewer.render.scene_sampling import sample_synthetic_scene
from epviewer.render.tracing import load_mitsuba, trace_scene
from epviewer.util.files import atomic_write
from epviewer.util.progress import ProgressCallback

IMAGES_FOLDER = "images"
LABELS_FILE = "labels.json"
JPEG_QUALITY = 92
SYNTH_OUTPUT_KIND = "rendered scenes"  # the kind of output


@dataclass(frozen=True)
class RenderSettings:
    frame: Frame
    samples_per_pixel: int  # paths a pixel
    long_tables: bool = False  # the tables are long and full


def render_folder(
    out: Path,
    count: int,
    seed: int,
    shoot: RenderSettings,
    report: ProgressCallback,
    guard: OutputGuard | None = None,
) -> int:
    """Returns the number of shapes. If it is cut short, the finished photos get their labels."""
    guard = guard or OutputGuard(SYNTH_OUTPUT_KIND)
    paths = [out / IMAGES_FOLDER / f"{seed}-{number:04}.jpg" for number in range(count)]
    guard.check(out / LABELS_FILE, *paths)
    stale = sorted(set(guard.unchanged_outputs(out / IMAGES_FOLDER)) - set(paths))
    for path in stale:
        guard.check_replaceable(path)
    if stale and not guard.force:
        raise NeedsForceError(
            f"{summarise_paths(stale)}: an earlier picture, which would lose its labels"
        )

    variant = load_mitsuba().variant()
    photos = []
    try:
        for number, path in enumerate(paths):
            report("Rendering", number, count)
            rng = np.random.default_rng([seed, number])
            photos.append(render_photo(path, shoot, rng, guard.writing))
    finally:
        if photos:
            info = {"description": "Rendered scenes, not photographs", "images": IMAGES_FOLDER}
            info |= {"epviewer": version("epviewer"), "variant": variant}
            settings = {"seed": seed, "samples": shoot.samples_per_pixel, "long": shoot.long_tables}
            with guard.writing(out / LABELS_FILE) as draft:
                write_coco(draft, rendered_labels(), photos, info | settings)
            guard.remove_stale(*stale)
    return sum(len(photo.shapes) for photo in photos)


def rendered_labels() -> list[Label]:
    return [Label(name) for name in (*default_priors().category_names, TABLE_LABEL)]


def render_photo(
    path: Path,
    shoot: RenderSettings,
    rng: np.random.Generator,
    writing: Callable[[Path], AbstractContextManager[Path]] = atomic_write,
) -> LabelledPhoto:
    stage = sample_synthetic_scene(default_priors(), shoot.frame, shoot.long_tables, rng)
    photo = annotate_scene(stage, path)
    pixels = postprocess(trace_scene(stage, shoot.samples_per_pixel, rng), rng)
    with writing(path) as draft:
        Image.fromarray(pixels).save(draft, quality=JPEG_QUALITY)
    return replace(photo, attributes={**photo.attributes, "file_name": path.name})
