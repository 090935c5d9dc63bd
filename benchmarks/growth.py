"""How the time of an import and an export grows with awkward data of ten times the size.

    python benchmarks/growth.py [WORD]

WORD picks the cases whose names have it. Each time is the least processor time of a few rounds.
Prints each ratio beside its goal, and exits with 1 if one is missed.
"""

import contextlib
import io
import json
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from goals import Goals
from PIL import Image

from epviewer.cli.projects import run_export, run_import
from epviewer.formats.common.label_formats import LabelFormat
from epviewer.services.requests import ExportRequest, ImportRequest
from epviewer.util.progress import ProgressCallback, ignore_progress

WIDTH = 64
HEIGHT = 48
ROUNDS = 3
MAX_GROWTH = 12
EVERY_FORMAT = tuple(
    label_format
    for label_format in LabelFormat
    if label_format.is_writable and label_format.is_readable and label_format is not LabelFormat.CSV
)


def boxed_photos(names: list[str]) -> dict:
    """A COCO file's content, with one box on each photo."""
    size = {"width": WIDTH, "height": HEIGHT}
    box = {"category_id": 0, "bbox": [5, 5, 20, 10]}
    return {
        "images": [{"id": n, "file_name": name, **size} for n, name in enumerate(names)],
        "annotations": [{"id": n, "image_id": n, **box} for n in range(len(names))],
        "categories": [{"id": 0, "name": "plate"}],
    }


def tangled_polygon(vertices: int) -> dict:
    """Most of its edges cross, and it reaches over the photo's edge."""
    content = boxed_photos(["a.jpg"])
    points = np.random.default_rng(0).uniform(-5, (WIDTH + 5, HEIGHT + 5), (vertices, 2))
    polygon = {"segmentation": [points.round(2).ravel().tolist()], "bbox": None}
    content["annotations"][0] |= polygon
    return content


def namesakes(count: int) -> dict:
    return boxed_photos([f"{number}/img.jpg" for number in range(count)])


def licence_each(count: int) -> dict:
    content = boxed_photos([f"{number}.jpg" for number in range(count)])
    content["licenses"] = [{"id": n + 1, "name": f"by author {n}"} for n in range(count)]
    for image in content["images"]:
        image["license"] = image["id"] + 1
    return content


def label_each(count: int) -> dict:
    content = boxed_photos([f"{number}.jpg" for number in range(count)])
    content["categories"] = [{"id": n, "name": f"thing {n}"} for n in range(count)]
    for annotation in content["annotations"]:
        annotation["category_id"] = annotation["id"]
    return content


@dataclass(frozen=True)
class Case:
    name: str
    content: Callable[[int], dict]
    size: int  # the smaller of the two
    formats: tuple[LabelFormat, ...] = EVERY_FORMAT


CASES = (
    Case("vertices of a tangled polygon", tangled_polygon, 30),
    Case("vertices of a tangled polygon", tangled_polygon, 300),
    Case("photos called img.jpg", namesakes, 100),
    Case("photos with a licence each", licence_each, 300, (LabelFormat.COCO,)),
    Case("photos with a label each", label_each, 300),
)


def write_data(folder: Path, content: dict) -> Path:
    Image.new("RGB", (WIDTH, HEIGHT), "grey").save(jpeg := io.BytesIO(), "JPEG")
    for image in content["images"]:
        file = folder / image["file_name"]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(jpeg.getvalue() + str(image["id"]).encode())
    source = folder / "labels.json"
    source.write_text(json.dumps(content))
    return source


def seconds_for(call: Callable[..., bool], *arguments: object) -> float:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        start = time.process_time()
        assert call(*arguments, ignore_progress)
        return time.process_time() - start


def imported(request: ImportRequest, on_progress: ProgressCallback) -> bool:
    return run_import(request, False, on_progress)


def one_round(case: Case, size: int) -> dict[str, float]:
    """The seconds of each step."""
    with tempfile.TemporaryDirectory() as scratch:
        source = write_data(Path(scratch, "photos"), case.content(size))
        project = Path(scratch, "first.epv")
        seconds = {"import": seconds_for(imported, ImportRequest(project, source))}
        for label_format in case.formats:
            out = Path(scratch, label_format, "labels" if label_format.is_folder else "labels.json")
            new = Path(scratch, f"{label_format}.epv")
            seconds[f"export {label_format}"] = seconds_for(
                run_export, project, ExportRequest(out, label_format)
            )
            seconds[f"import {label_format}"] = seconds_for(imported, ImportRequest(new, out))
            seconds[f"import {label_format} back"] = seconds_for(
                imported, ImportRequest(project, out)
            )
        return seconds


def least_seconds(case: Case, size: int) -> dict[str, float]:
    rounds = [one_round(case, size) for _ in range(ROUNDS)]
    return {step: min(seconds[step] for seconds in rounds) for step in rounds[0]}


def main() -> None:
    goals = Goals()
    word = "".join(sys.argv[1:2])
    for case in (case for case in CASES if word in case.name):
        small = least_seconds(case, case.size)
        large = least_seconds(case, 10 * case.size)
        for step, seconds in large.items():
            name = f"{10 * case.size:,} {case.name}: {step} ({seconds:.2f} s)"
            goals.at_most(name, seconds / small[step], MAX_GROWTH)
    sys.exit(goals.missed)


if __name__ == "__main__":
    main()
