"""Fits resources/top_probe.safetensors, which tells a table's top by the segmenter's features.

    python scripts/fit_top_probe.py PHOTOS

PHOTOS is a folder that holds the photos of COCO 2017 which top_labels.json names. Their tops are
model-labelled, and an empty one means that the photo has no table. Few of them show a table's legs
or its drape, so rooms are rendered as well, with Mitsuba.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import shapely
import torch
from safetensors.numpy import save_file

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.geometry.camera import Camera
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.table_top.probe import PROBE_FILE, TopProbe, context_means
from epviewer.networks.segmenter import Segmenter
from epviewer.photos.decoder import read_photo
from epviewer.priors.parameters import default_priors
from epviewer.render import furniture, textures
from epviewer.render.meshes import WHITE, Material, slab
from epviewer.render.postprocessing import postprocess
from epviewer.render.scene_sampling import Layout, SyntheticScene, sample_synthetic_scene
from epviewer.render.tracing import trace_scene
from epviewer.util.files import resource_path
from epviewer.util.progress import ignore_progress

LABELS = Path(__file__).with_name("top_labels.json")
ROOM_COUNT = 44
ROOM_FRAME = Frame(560, 420)
ROOM_SAMPLES = 2  # light paths a pixel
CELLS_PER_PHOTO = 1000
CELLS_PER_PLAIN_PHOTO = 300  # one that is all top, or has none
# Cells are taken from around the top, since another table farther off has no label. These are the
# margins to the left, above, to the right and below, in lengths of the top's box.
MARGINS = np.array([-0.3, -0.3, 0.3, 0.6])
HIDDEN_UNITS = 48
STEPS = 900
BATCH_SIZE = 256
INPUT_NOISE = 0.7  # standard deviations of a feature
WEIGHT_DECAY = 0.5
LEARNING_RATE = 4e-3


def labelled_photos(folder: Path) -> Iterator[tuple[Pixels, Floats]]:
    """Each photo's pixels, and its top's outline in them."""
    for name, top in json.loads(LABELS.read_bytes()).items():
        yield read_photo(folder / name).pixels, np.reshape(top, (-1, 2))


def rendered_rooms() -> Iterator[tuple[Pixels, Floats]]:
    """The same for renders. Every third table is laid, and the others are nearly bare."""
    photo_box = np.array([0.0, 0.0, ROOM_FRAME.width, ROOM_FRAME.height])
    for index in range(ROOM_COUNT):
        rng = np.random.default_rng([index, 7])
        scene = sample_room(index % 3 == 0, rng)
        top = polygons.visible_part(scene.table_shape.outline, scene.camera.homography(), photo_box)
        yield postprocess(trace_scene(scene, ROOM_SAMPLES, rng), rng), top


def sample_room(is_laid: bool, rng: np.random.Generator) -> SyntheticScene:
    """A table as someone who stands back sees it, often with an apron and with chairs in front."""
    scene = sample_synthetic_scene(default_priors(), ROOM_FRAME, Layout(laid=is_laid), rng)
    table = scene.table_shape
    camera = sample_standing_camera(table, rng)
    wood = rng.choice(textures.WOOD_COLOURS)
    meshes = (furniture.clothed_top if scene.has_cloth else furniture.bare_top)(table, rng)
    if not scene.has_cloth and rng.random() < 0.7:
        apron = table.outline * rng.uniform(0.9, 0.98)
        meshes.append(slab(Material.TOP, apron, -rng.uniform(0.08, 0.16), -0.01, WHITE))
    meshes += [furniture.floor(table, rng), *furniture.legs(table, wood)]
    meshes += furniture.chairs(table, camera, wood, rng)
    if rng.random() < 0.6:
        x, y, z = camera.position
        meshes += furniture.chairs(table, replace(camera, position=(-3 * x, -3 * y, z)), wood, rng)
    objects = scene.objects if is_laid else scene.objects[:: rng.integers(2, 9)][rng.integers(2) :]
    return replace(scene, camera=camera, furniture=meshes, objects=objects)


def sample_standing_camera(table: TableShape, rng: np.random.Generator) -> Camera:
    bearing = rng.uniform(0, 2 * np.pi)
    distance = np.hypot(table.length * np.cos(bearing), table.width * np.sin(bearing)) / 2
    distance += rng.uniform(0.5, 1.7)
    height = rng.uniform(0.4, 1.0)
    return Camera(
        position=(distance * np.cos(bearing), distance * np.sin(bearing), height),
        yaw=bearing + np.pi + rng.normal(0, 0.15),
        pitch=np.arctan2(height, distance) + rng.normal(0, 0.1),
        roll=rng.normal(0, 0.03),
        focal=ROOM_FRAME.width * rng.uniform(0.75, 1.2),
        principal=(ROOM_FRAME.width / 2, ROOM_FRAME.height / 2),
    )


def sample_cells(features: Floats, top: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The probe's inputs (n, 2 * channels) at some cells, and whether each is on the top.

    The top's outline is in fractions of the photo's width and height.
    """
    inputs = np.concatenate([features, context_means(features)])
    rows, columns = np.indices(features.shape[1:]).reshape(2, -1)
    centres = (np.column_stack([columns, rows]) + 0.5) / features.shape[:0:-1]
    is_top = shapely.contains_xy(shapely.Polygon(top), centres)
    near = np.arange(len(centres))
    if len(top):
        box = boxes.bounding_box(top)
        width, height = boxes.sides(box)
        box += MARGINS * np.tile([width, max(width, height)], 2)
        near = np.flatnonzero(boxes.contains(box, np.tile(centres, 2)))
    count = CELLS_PER_PHOTO if 0 < is_top.mean() < 0.97 else CELLS_PER_PLAIN_PHOTO
    chosen = rng.permutation(near)[:count]
    return inputs[:, rows[chosen], columns[chosen]].T, is_top[chosen].astype(np.float32)


def fit_probe(inputs: Floats, targets: Floats) -> TopProbe:
    """Noise on the inputs keeps the network from learning so few photos by heart."""
    torch.manual_seed(0)
    means = inputs.mean(axis=0)
    spreads = inputs.std(axis=0)
    standardised = torch.tensor((inputs - means) / spreads)
    truth = torch.tensor(targets)
    hidden = torch.nn.Linear(inputs.shape[1], HIDDEN_UNITS)
    output = torch.nn.Linear(HIDDEN_UNITS, 1)
    network = torch.nn.Sequential(hidden, torch.nn.ReLU(), output)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=STEPS)
    for _ in range(STEPS):
        rows = torch.randint(len(truth), (BATCH_SIZE,))
        batch = standardised[rows]
        log_odds = network(batch + INPUT_NOISE * torch.randn_like(batch))[:, 0]
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(log_odds, truth[rows]).backward()
        optimiser.step()
        schedule.step()

    weights = hidden.weight.numpy(force=True) / spreads
    cell_weights, context_weights = np.hsplit(weights, 2)
    return TopProbe(
        cell_weights=np.ascontiguousarray(cell_weights),
        context_weights=np.ascontiguousarray(context_weights),
        hidden_biases=hidden.bias.numpy(force=True) - weights @ means,
        output_weights=output.weight.numpy(force=True)[0],
        output_bias=output.bias.numpy(force=True),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path)
    folder = parser.parse_args().photos
    segmenter = Segmenter("cpu", ignore_progress)
    rng = np.random.default_rng(0)
    samples = []
    for source in (labelled_photos(folder), rendered_rooms()):
        for pixels, top in source:
            features = segmenter.mask_source(pixels).coarse_features()
            samples.append(sample_cells(features, top / pixels.shape[1::-1], rng))
    inputs, targets = map(np.concatenate, zip(*samples, strict=True))
    save_file(asdict(fit_probe(inputs, targets)), resource_path(PROBE_FILE))


if __name__ == "__main__":
    main()
