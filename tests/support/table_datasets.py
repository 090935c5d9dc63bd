"""Small COCO files of laid tables with stored corners, from which the graph can be learned."""

import json
from dataclasses import replace

import numpy as np
from PIL import Image

from epviewer.geometry.camera import project_points
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.camera import camera_from_parameters
from epviewer.priors.graph import sample_scene
from epviewer.priors.parameters import default_priors

TOP = TableShape(1.2, 0.9)
CAMERA = camera_from_parameters(
    np.array([1.3, 0.3, 1.2, 0, 0, 0, 0.9, 0.5, 0.5]), np.array([0, 0, 640, 480])
)
NAMES = "plate", "bottle", "glass", "utensil"


def write_tables(file, splits, names=NAMES, seed=0, with_corners=True):
    """A photo for each split, with labels for `names` alone. The seed sets its pixels too."""
    priors = default_priors()
    roots = {name: replace(root, rate=2) for name, root in priors.graph.roots.items()}
    graph = replace(priors.graph, roots=roots)
    corners = project_points(CAMERA.homography(), TOP.outline).tolist()
    plane = {"corners": corners, "length": TOP.length, "width": TOP.width}
    rng = np.random.default_rng(seed)
    file.parent.mkdir(exist_ok=True)
    images = []
    annotations = []
    for index, split in enumerate(splits):
        name = f"{seed}-{index}.png"
        Image.new("RGB", (640, 480), (index, seed, 90)).save(file.parent / name)
        image = {"id": index, "file_name": name, "width": 640, "height": 480, "split": split}
        if with_corners:
            image["epviewer"] = {"plane": plane}
        images.append(image)
        for node in sample_scene(graph, priors.categories, TOP, rng):
            category = priors.categories[node.category]
            if category.name in names:
                outline = category.make_solid(node.x, node.y, node.angle, 1).silhouette(CAMERA)
                annotations.append(
                    {
                        "image_id": index,
                        "category_id": names.index(category.name),
                        "segmentation": [outline.ravel().tolist()],
                    }
                )
    categories = [{"id": index, "name": name} for index, name in enumerate(names)]
    coco = {"images": images, "annotations": annotations, "categories": categories}
    file.write_text(json.dumps(coco))
    return file


def edit_json(file, edit):
    content = json.loads(file.read_bytes())
    edit(content)
    file.write_text(json.dumps(content))
