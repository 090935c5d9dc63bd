"""A small project whose labels go to another tool, are corrected there, and come back."""

import json
from xml.etree import ElementTree

import numpy as np

from epviewer.records.labels import box_shape
from epviewer.store.edits import Edit, RecordChange
from epviewer.store.project import Project
from tests.support.gui_driver import stored_records
from tests.support.label_files import boxes_in, write_labels, write_photo

SIZE = 200, 100
PLATE = "plate", 10, 10, 50, 40
GLASS = "glass", 70, 10, 90, 60
FORK = "fork", 120, 20, 180, 30
MOVED = "plate", 14, 10, 54, 40
RELABELLED = "plate", *GLASS[1:]


class Labeller:
    """A project of one done photo with three boxes, and the means to pass it around."""

    def __init__(self, epviewer, root):
        self.run = epviewer
        self.root = root
        self.project = write_photo(root / "photos/a.png", SIZE).parent
        (source,) = self.other_tool("coco", "first", PLATE, GLASS, FORK)
        assert epviewer("import", self.project, source)[0] == 0

    @property
    def boxes(self):
        return boxes_in(self.project).get("a.png", [])

    def other_tool(self, label_format, folder, *rows, size=SIZE):
        """Writes a file with nothing of ours in it."""
        return write_labels(label_format, self.root / folder, {"a.png": rows}, size)

    def export(self, label_format, name="out"):
        out = self.root / (f"{name}.json" if label_format == "coco" else name)
        assert self.run("export", self.project, out, "--format", label_format)[0] == 0
        return out

    def import_from(self, source, *options):
        code, lines = self.run("import", self.project, source, *options)
        assert code == 0, lines
        return "\n".join(lines)

    def edit(self, *changes):
        with Project.open(self.project / "labels.epv") as project:
            project.commit(Edit("Edit", changes))

    def shape(self, label):
        return next(shape for shape in stored_records(self.project) if shape.label == label)

    def draw(self, label, *box):
        shape = box_shape(label, np.array(box), id="drawn", photo="a.png", position=9)
        self.edit(RecordChange(None, shape))

    def move(self, label, right):
        shape = self.shape(label)
        self.edit(RecordChange(shape, shape.translated(np.array([right, 0]))))


def correct_in_place(label_format, out):
    """Moves the first shape 4 px right, calls the second a plate, and deletes the third."""
    if label_format == "yolo":
        (file,) = out.glob("labels/**/*.txt")
        first, second, _ = (line.split() for line in file.read_text().splitlines())
        first[1] = f"{float(first[1]) + 4 / SIZE[0]:.6f}"
        second[0] = first[0]
        file.write_text(f"{' '.join(first)}\n{' '.join(second)}\n")
    elif label_format == "coco":
        content = json.loads(out.read_text())
        first, second, _ = content["annotations"]
        first["bbox"][0] += 4
        second["category_id"] = first["category_id"]
        out.write_text(json.dumps(content | {"annotations": [first, second]}))
    elif label_format == "labelme":
        content = json.loads((out / "a.json").read_text())
        first, second, _ = content["shapes"]
        first["points"] = [[x + 4, y] for x, y in first["points"]]
        second["label"] = "plate"
        (out / "a.json").write_text(json.dumps(content | {"shapes": [first, second]}))
    else:
        (file,) = out.glob("**/*.xml")
        tree = ElementTree.parse(file)
        _correct_xml(tree.getroot())
        tree.write(file)


def _correct_xml(root):
    if (image := root.find("image")) is not None:
        first, second, third = image
        for side in ("xtl", "xbr"):
            first.set(side, str(float(first.get(side)) + 4))
        second.set("label", "plate")
        image.remove(third)
        return
    first, second, third = root.findall("object")
    for element in first.iter():
        if element.tag in ("x", "xmin", "xmax"):
            element.text = str(int(element.text) + 4)
    second.find("name").text = "plate"
    root.remove(third)
