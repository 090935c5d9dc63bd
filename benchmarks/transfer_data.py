"""The made-up photos and labels that transfers.py reads."""

import io
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

SHAPES_PER_PHOTO = 17
WIDTH = 640
HEIGHT = 480
NAMES = "plate", "bottle", "glass", "utensil", "bowl", "napkin"
DISTINCT_SHAPES = 51_000  # more are repeats, since making them up takes longer than importing them
TABLE_CORNERS = 120, 40, 520, 40, 630, 470, 10, 470  # x and y of each
TABLE_METRES = 1.2, 1.4


def write_coco(folder: Path, photo_count: int) -> None:
    """images/ and labels.json. As in COCO, a shape has 24 vertices on average, with two decimals.

    A photo has 50 kB.
    """
    rng = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True)
    grain = Image.fromarray(rng.integers(105, 150, (HEIGHT, WIDTH, 3), np.uint8))
    grain.save(jpeg := io.BytesIO(), "JPEG", quality=60)
    images = []
    for number in range(1, photo_count + 1):
        name = f"{number:06}.jpg"
        (folder / "images" / name).write_bytes(jpeg.getvalue() + rng.bytes(8))
        images.append({"id": number, "file_name": name, "width": WIDTH, "height": HEIGHT})

    shape_count = photo_count * SHAPES_PER_PHOTO
    shapes = [json.dumps(_polygon(rng)) for _ in range(min(shape_count, DISTINCT_SHAPES))]
    annotations = ", ".join(
        f'{{"id": {index + 1}, "image_id": {index // SHAPES_PER_PHOTO + 1}, '
        + shapes[index % len(shapes)].removeprefix("{")
        for index in range(shape_count)
    )
    categories = [{"id": number, "name": name} for number, name in enumerate(NAMES, 1)]
    (folder / "labels.json").write_text(
        f'{{"images": {json.dumps(images)}, "annotations": [{annotations}], '
        f'"categories": {json.dumps(categories)}}}'
    )


def _polygon(rng: np.random.Generator) -> dict:
    vertices = rng.integers(8, 41)
    turn = np.exp(2j * np.pi * np.arange(vertices) / vertices) * rng.uniform(30, 50, vertices)
    points = np.column_stack([turn.real, turn.imag]) + rng.uniform(60, 420, 2)
    box = np.concatenate([points.min(axis=0), np.ptp(points, axis=0)])
    return {
        "iscrowd": 0,
        "category_id": int(rng.integers(len(NAMES))) + 1,
        "area": 5000.0,
        "bbox": box.round(2).tolist(),
        "segmentation": [points.round(2).ravel().tolist()],
    }


def write_label_studio(coco_file: Path, file: Path) -> None:
    """The same labels as Label Studio's tasks, which epviewer does not write."""
    coco = json.loads(coco_file.read_text())
    results = defaultdict(list)
    for annotation in coco["annotations"]:
        percents = np.reshape(annotation["segmentation"], (-1, 2)) / (WIDTH, HEIGHT) * 100
        label = NAMES[annotation["category_id"] - 1]
        results[annotation["image_id"]].append(
            {
                "id": str(annotation["id"]),
                "type": "polygonlabels",
                "original_width": WIDTH,
                "original_height": HEIGHT,
                "value": {"points": percents.tolist(), "polygonlabels": [label]},
            }
        )
    tasks = [
        {"data": {"image": image["file_name"]}, "annotations": [{"result": results[image["id"]]}]}
        for image in coco["images"]
    ]
    file.write_text(json.dumps(tasks))


def write_homographies(photos: Path, file: Path) -> None:
    """A CSV that gives each photo of a folder a table in metres, as if from a fixed camera."""
    header = "file_name,photo_width,photo_height,x1,y1,x2,y2,x3,y3,x4,y4,length_m,width_m"
    cells = ",".join(map(str, (WIDTH, HEIGHT, *TABLE_CORNERS, *TABLE_METRES)))
    rows = [f"{photos.name}/{photo.name},{cells},1,0.02" for photo in sorted(photos.iterdir())]
    file.write_text("\n".join([f"{header},copied,scale_error", *rows]))
