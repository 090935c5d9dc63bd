"""Writing a folder of rendered photos with their labels."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
from PIL import Image

from epviewer.formats.labels.coco.coco_writer import write_coco
from epviewer.geometry.frame import Frame
from epviewer.outputs.guard import NeedsForceError, OutputGuard
from epviewer.priors.parameters import default_priors
from epviewer.records.labels import Label, LabelledPhoto
from epviewer.render.annotation import TABLE_LABEL, annotate_scene
from epviewer.render.postprocessing import postprocess
from epviewer.render.scene_sampling import Layout, sample_synthetic_scene
from epviewer.render.tracing import is_vectorised, load_mitsuba, trace_scene
from epviewer.util.files import atomic_write
from epviewer.util.progress import ProgressCallback
from epviewer.util.system_packages import LLVM, llvm_advice
from epviewer.util.text import summarise_lines

IMAGES_FOLDER = "images"
LABELS_FILE = "labels.json"
JPEG_QUALITY = 92
SYNTH_OUTPUT_KIND = "rendered scenes"


@dataclass(frozen=True)
class RenderSettings:
    """What all the photos of one folder have in common."""

    frame: Frame
    samples_per_pixel: int  # light paths
    layout: Layout = field(default_factory=Layout)


def render_folder(
    out: Path,
    count: int,
    seed: int,
    render_settings: RenderSettings,
    on_progress: ProgressCallback,
    guard: OutputGuard | None = None,
    on_advice: Callable[[str], None] | None = None,
) -> int:
    """Render `count` photos into a folder with their COCO file. Returns the number of shapes.

    If it is cut short, the finished photos get their labels. `on_advice` hears, before the first
    photo, what would make rendering faster.
    """
    guard = guard or OutputGuard(SYNTH_OUTPUT_KIND)
    paths = [out / IMAGES_FOLDER / f"{seed}-{index:04}.jpg" for index in range(count)]
    guard.check(out / LABELS_FILE, *paths)
    stale = sorted(set(guard.unchanged_outputs(out / IMAGES_FOLDER)) - set(paths))
    for path in stale:
        guard.check_replaceable(path)
    if stale and not guard.force:
        raise NeedsForceError(
            f"{summarise_lines(stale)}: an earlier picture, which would lose its labels"
        )

    variant = load_mitsuba().variant()
    if on_advice and not is_vectorised():
        on_advice(f"rendering is several times faster with {LLVM.name}: {llvm_advice()}")
    photos = []
    try:
        for index, path in enumerate(paths):
            on_progress("Rendering", index, count)
            rng = np.random.default_rng([seed, index])
            photos.append(render_photo(path, render_settings, rng, guard.writing))
    finally:
        if photos:
            info = {
                "description": "Rendered scenes, not photographs",
                "images": IMAGES_FOLDER,
                "epviewer": version("epviewer"),
                "variant": variant,
                "seed": seed,
                "samples": render_settings.samples_per_pixel,
                "long": render_settings.layout.long,
                "laid": render_settings.layout.laid,
            }
            with guard.writing(out / LABELS_FILE) as temporary:
                write_coco(temporary, rendered_labels(), photos, info)
            guard.remove_stale(*stale)
    return sum(len(photo.shapes) for photo in photos)


def rendered_labels() -> list[Label]:
    """The labels that rendered photos have: the shipped categories, and the table."""
    return [Label(name) for name in (*default_priors().category_names, TABLE_LABEL)]


def render_photo(
    path: Path,
    render_settings: RenderSettings,
    rng: np.random.Generator,
    writing: Callable[[Path], AbstractContextManager[Path]] = atomic_write,
) -> LabelledPhoto:
    """Sample a scene, render it to a JPEG file, and return its exact labels."""
    scene = sample_synthetic_scene(
        default_priors(), render_settings.frame, render_settings.layout, rng
    )
    photo = annotate_scene(scene, path)
    pixels = postprocess(trace_scene(scene, render_settings.samples_per_pixel, rng), rng)
    with writing(path) as temporary:
        Image.fromarray(pixels).save(temporary, quality=JPEG_QUALITY)
    return replace(photo, attributes={**photo.attributes, "file_name": path.name})
