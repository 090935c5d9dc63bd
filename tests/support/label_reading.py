"""Reading a source of labels as an import does, without a project."""

import json
from dataclasses import dataclass

from epviewer.formats.labels.coco.coco_detections import CocoIdFiles
from epviewer.formats.labels.readers import read_labels
from epviewer.formats.labels.reading.conversion import to_labelled_photo
from epviewer.formats.labels.reading.photo_search import PhotoSearchOptions, find_photos
from epviewer.util.progress import ignore_progress
from tests.support.label_files import SIZE

ROW = "0 0.5 0.5 0.2 0.2\n"


@dataclass
class ReadResult:
    photos: dict  # by the name of the photo's file
    categories: list
    notes: str
    problems: str

    @property
    def shapes(self):
        return [shape for photo in self.photos.values() for shape in photo.shapes]

    @property
    def done(self):
        return {name: photo.done for name, photo in self.photos.items()}

    @property
    def splits(self):
        return {name: photo.split for name, photo in self.photos.items()}


def read_source(source):
    listing = read_labels(source, None, CocoIdFiles(), ignore_progress)
    locations = find_photos(listing, PhotoSearchOptions())
    photos = {
        location.path.name: to_labelled_photo(listing, listed_photo, location)
        for listed_photo, location in zip(listing.photos, locations, strict=True)
    }
    return ReadResult(
        photos=photos,
        categories=list(listing.categories),
        notes="\n".join(listing.messages.notes),
        problems="\n".join(listing.messages.problems),
    )


def write_files(folder, files):
    """`files` maps a name to its text, its bytes, or what to save as JSON."""
    for name, content in files.items():
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def coco_content(annotations, names=("a.jpg",), **image):
    """Each annotation is a plate in the first photo, unless it says otherwise."""
    size = {"width": SIZE[0], "height": SIZE[1]}
    plate = {"image_id": 1, "category_id": 1, "bbox": [5, 10, 20, 8]}
    return {
        "images": [
            {"id": image_id, "file_name": name, **size, **image}
            for image_id, name in enumerate(names, 1)
        ],
        "categories": [{"id": 1, "name": "plate"}, {"id": 2, "name": "glass"}],
        "annotations": [plate | annotation for annotation in annotations],
    }


def with_attribute(dialect, name, value):
    """The files of a plate in a.jpg that has one attribute, as each tool keeps those."""
    sides = "<xmin>5</xmin><ymin>10</ymin><xmax>25</xmax><ymax>18</ymax>"
    one_object = "<annotation><filename>a.jpg</filename><object><name>plate</name>{}</object>"
    one_object += "</annotation>"
    rectangle = {"label": "plate", "shape_type": "rectangle", "points": [[5, 10], [25, 18]]}
    corners = "<polygon><pt><x>5</x><y>10</y></pt><pt><x>25</x><y>18</y></pt></polygon>"
    named = f"<attribute><name>{name}</name><value>{value}</value></attribute>"
    content = {
        "coco": coco_content([{name: value}]),
        "coco from cvat": coco_content([{"attributes": {name: value}}]),
        "labelme": {"imagePath": "a.jpg", "shapes": [rectangle | {name: value}]},
        "x-anylabeling": {
            "imagePath": "a.jpg",
            "shapes": [rectangle | {"score": None, "attributes": {name: value}}],
        },
        "voc": one_object.format(f"<{name}>{value}</{name}><bndbox>{sides}</bndbox>"),
        "voc from cvat": one_object.format(
            f"<bndbox>{sides}</bndbox><attributes>{named}</attributes>"
        ),
        "labelme-xml": one_object.format(
            f"<type>bounding_box</type>{corners}<attributes>clean, {name}={value}</attributes>"
        ),
        "cvat": '<annotations><image name="a.jpg" width="60" height="40">'
        '<box label="plate" xtl="5" ytl="10" xbr="25" ybr="18">'
        f'<attribute name="{name}">{value}</attribute></box></image></annotations>',
    }[dialect]
    return {"a.xml" if isinstance(content, str) else "a.json": content}


DIALECTS = (
    "coco",
    "coco from cvat",
    "labelme",
    "x-anylabeling",
    "voc",
    "voc from cvat",
    "labelme-xml",
    "cvat",
)
