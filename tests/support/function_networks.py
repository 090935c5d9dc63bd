"""Photos of coloured rectangles, and functions that serve as networks for them."""

import json
import os
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

COLOURS = {"plate": (0, 0, 255), "glass": (0, 255, 0), "candle": (255, 0, 0)}
BOXES = {"plate": (60, 260, 220, 340), "glass": (420, 220, 480, 310), "candle": (290, 90, 330, 230)}
SIZE = (640, 480)
COLOUR_TOLERANCE = 40
TRUE_SCORE = 0.9


def by_colour(patch):
    """Finds each rectangle, or the part of it that the patch shows."""
    pixels = np.asarray(patch)[::2, ::2].astype(np.int16)
    rows = []
    for name, colour in COLOURS.items():
        ys, xs = np.nonzero((np.abs(pixels - np.int16(colour)) < COLOUR_TOLERANCE).all(axis=2))
        if len(xs):
            box = 2 * np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1])
            rows.append((name, TRUE_SCORE, box))
    return rows


def timid(patch):
    """As right as `by_colour`, but with scores under any threshold until they are calibrated."""
    return [(name, 0.12, box) for name, _, box in by_colour(patch)]


def raises(patch):
    raise RuntimeError("no weights\nat all")


def gives_nonsense(patch):
    return [("plate", 90, (0, 0, 10, 10))]


def hangs(patch):
    Path("hanging").touch()
    time.sleep(3600)


def kills_its_process(patch):
    os._exit(1)


def name_of(function):
    return f"{function.__module__}:{function.__name__}"


def write_photo(path, shift=0):
    """Draw the rectangles `shift` pixels to the right, and return their boxes by name."""
    path.parent.mkdir(exist_ok=True)
    photo = Image.new("RGB", SIZE, (120, 120, 120))
    shifted = {name: np.add(box, [shift, 0, shift, 0]).tolist() for name, box in BOXES.items()}
    for name, box in shifted.items():
        ImageDraw.Draw(photo).rectangle(box, COLOURS[name])
    photo.save(path)
    return shifted


def write_labelled_photos(folder, count):
    """The path of a COCO file for so many different photos."""
    names = list(COLOURS)
    images = []
    annotations = []
    for index in range(count):
        boxes_by_name = write_photo(folder / f"{index}.png", shift=15 * index)
        images.append({"id": index, "file_name": f"{index}.png", "width": 640, "height": 480})
        for name, (left, top, right, bottom) in boxes_by_name.items():
            bbox = [left, top, right - left, bottom - top]
            annotations.append({"image_id": index, "category_id": names.index(name), "bbox": bbox})
    categories = [{"id": index, "name": name} for index, name in enumerate(names)]
    file = folder / "labels.json"
    file.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return file


def write_telltale_module(folder, name):
    """A module with the network `find`. The returned file appears when it is imported."""
    mark = folder / f"{name}.imported"
    (folder / f"{name}.py").write_text(
        f"open({str(mark)!r}, 'w').close()\n"
        "from tests.support.function_networks import timid as find\n"
    )
    return mark
