"""How long `epviewer train` takes, and how much memory, beside one DETR pass over its photos.

    python benchmarks/training.py ../shared/photos/train.json
    python benchmarks/training.py ../shared/photos/train.json --photos 553 --recipe default

It trains on the photos that have the most objects. It needs Linux or macOS.
"""

import argparse
import json
import statistics
import tempfile
from collections import Counter
from pathlib import Path

from commands import measure_command
from goals import Goals
from peer import Peer

from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.photos.decoder import read_photo
from epviewer.pursuit.recipe_spec import Recipe

PHOTO_COUNT = 30
PEER_PHOTO_COUNT = 3


def write_richest(labels: Path, count: int, out: Path) -> list[Path]:
    """Write a COCO file of the photos with the most objects, and return their paths.

    Photos that DETR was trained on come last, since the default recipe leaves them out.
    """
    content = json.loads(labels.read_bytes())
    object_counts = Counter(annotation["image_id"] for annotation in content["annotations"])
    ranked = sorted(
        content["images"],
        key=lambda image: (image.get("coco_split") == "train2017", -object_counts[image["id"]]),
    )
    path_by_name = {photo.path.name: photo.path for photo in read_coco(labels).photos}
    images = ranked[:count]
    ids = {image["id"] for image in images}
    annotations = [one for one in content["annotations"] if one["image_id"] in ids]
    out.write_text(json.dumps(content | {"images": images, "annotations": annotations}))
    return [path_by_name[Path(image["file_name"]).name] for image in images]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labels", type=Path, help="a COCO file, with its photos in one folder")
    parser.add_argument("--photos", type=int, default=PHOTO_COUNT)
    parser.add_argument("--recipe", type=Recipe, choices=list(Recipe), action="append")
    args = parser.parse_args()
    costs = {}
    with tempfile.TemporaryDirectory() as scratch:
        labels = Path(scratch, "labels.json")
        paths = write_richest(args.labels, args.photos, labels)
        for recipe in args.recipe or Recipe:
            options = "--images", paths[0].parent, "--recipe", recipe, "--device", "cpu"
            out = Path(scratch, recipe)
            costs[recipe] = measure_command("train", labels, "--out", out, *options)

    peer = Peer()
    pass_seconds = statistics.median(
        peer.seconds(read_photo(path)) for path in paths[:PEER_PHOTO_COUNT]
    )
    goals = Goals()
    goals.show("one DETR pass, in seconds", pass_seconds)
    for recipe, cost in costs.items():
        goals.show(f"{recipe}, on {len(paths)} photos: minutes", cost.seconds / 60)
        goals.show(f"{recipe}: DETR passes a photo", cost.seconds / len(paths) / pass_seconds)
        goals.show(f"{recipe}: peak memory in GB", cost.gigabytes)


if __name__ == "__main__":
    main()
