"""The same boxes as each tool would write them, spelled out here and not by epviewer's writers."""

import json
from dataclasses import replace
from xml.sax.saxutils import escape, quoteattr

from PIL import Image

from epviewer.records.labels import Label
from epviewer.records.project import CompleteLabel
from epviewer.store.edits import Edit
from epviewer.store.photo_files import read_photo_entry
from epviewer.store.project import Project
from tests.support.gui_driver import stored_records

FORMATS = "coco", "labelme", "labelme-xml", "voc", "yolo", "cvat"
SIZE = 60, 40
BOX = 5, 10, 25, 18


def write_photo(path, size=SIZE, **options):
    """A grey photo whose first pixels spell its path, so that no two have the same hash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("RGB", size, "grey")
    image.frombytes(bytes(path)[-40:].ljust(3 * size[0] * size[1], b"\x80"))
    image.save(path, **options)
    return path


def boxes_in(project):
    """The (label, x0, y0, x1, y1) rows of each photo that has shapes."""
    rows_by_photo = {}
    for shape in stored_records(project):
        rows_by_photo.setdefault(shape.photo, []).append(
            (shape.label, *shape.box.round(2).tolist())
        )
    return rows_by_photo


def write_labels(label_format, folder, photos, size=SIZE, encoding="utf-8", newline="\n"):
    """`photos` maps a name to its (label, x0, y0, x1, y1) rows. Returns the files, in order."""
    files = _WRITERS[label_format](photos, *size)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding, newline=newline)
    return [folder / name for name in files]


def _labels(photos):
    return list(dict.fromkeys(row[0] for rows in photos.values() for row in rows))


def _json(content):
    return json.dumps(content, ensure_ascii=False, indent=1)


def _coco(photos, width, height):
    labels = _labels(photos)
    size = {"width": width, "height": height}
    annotations = [
        {"id": 0, "image_id": str(index), "category_id": labels.index(label)}
        | {"bbox": [x0, y0, x1 - x0, y1 - y0]}
        for index, rows in enumerate(photos.values())
        for label, x0, y0, x1, y1 in rows
    ]
    images = [{"id": index, "file_name": name, **size} for index, name in enumerate(photos)]
    categories = [{"id": index, "name": label} for index, label in enumerate(labels)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    return {"coco.json": _json(content)}


def _labelme(photos, width, height):
    def shape(label, *box):
        return {"label": label, "shape_type": "rectangle", "points": [box[:2], box[2:]]}

    size = {"imageWidth": width, "imageHeight": height, "imageData": None}
    files = {}
    for index, (name, rows) in enumerate(photos.items()):
        shapes = [shape(*row) for row in rows]
        files[f"file{index}.json"] = _json({"imagePath": name, **size, "shapes": shapes})
    return files


def _annotation_files(photos, size, body):
    files = {}
    for index, (name, rows) in enumerate(photos.items()):
        text = f"<annotation>\n<filename>{escape(name)}</filename>\n{size}\n"
        for label, *box in rows:
            text += f"<object><name>{escape(label)}</name>{body(*box)}</object>\n"
        files[f"file{index}.xml"] = text + "</annotation>\n"
    return files


def _labelme_xml(photos, width, height):
    def body(x0, y0, x1, y1):
        corners = (x0, y0), (x1, y0), (x1, y1), (x0, y1)
        points = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in corners)
        return f"<type>bounding_box</type><polygon>{points}</polygon>"

    size = f"<imagesize><nrows>{height}</nrows><ncols>{width}</ncols></imagesize>"
    return _annotation_files(photos, size, body)


def _voc(photos, width, height):
    body = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>".format
    return _annotation_files(
        photos, f"<size><width>{width}</width><height>{height}</height></size>", body
    )


def _yolo(photos, width, height):
    labels = _labels(photos)
    files = {
        name.rpartition(".")[0] + ".txt": "".join(
            f"{labels.index(label)} {(x0 + x1) / 2 / width} {(y0 + y1) / 2 / height} "
            f"{(x1 - x0) / width} {(y1 - y0) / height}\n"
            for label, x0, y0, x1, y1 in rows
        )
        for name, rows in photos.items()
    }
    return files | {"data.yaml": f"names: {json.dumps(labels, ensure_ascii=False)}\n"}


def _cvat(photos, width, height):
    box = '<box label={} xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>\n'.format
    images = ""
    for name, rows in photos.items():
        images += f'<image name={quoteattr(name)} width="{width}" height="{height}">\n'
        for label, *corners in rows:
            images += box(quoteattr(label), *corners)
        images += "</image>\n"
    return {"cvat.xml": f'<?xml version="1.0"?>\n<annotations>\n{images}</annotations>\n'}


_WRITERS = {
    "coco": _coco,
    "labelme": _labelme,
    "labelme-xml": _labelme_xml,
    "voc": _voc,
    "yolo": _yolo,
    "cvat": _cvat,
}


def project_with(project, photos, labels=("plate",)):
    """Create a project.

    `photos` maps each file to its shapes, or to (shapes, the fields of its entry).

    A photo is done, and complete in every label, unless its fields say otherwise.
    """
    records = [Label(name, position=index) for index, name in enumerate(labels)]
    project.parent.mkdir(parents=True, exist_ok=True)
    with Project.open(project, create=True) as opened:
        for file, given in photos.items():
            shapes, fields = given if isinstance(given, tuple) else (given, {})
            name = opened.relative_name(file)
            entry = replace(read_photo_entry(file, name), **{"done": True} | fields)
            records.append(entry)
            if entry.done:
                records += [CompleteLabel(name, label) for label in labels]
            records += [
                replace(shape, id=f"{name} {index}", photo=name, position=index)
                for index, shape in enumerate(shapes)
            ]
        opened.apply(Edit("", (), tuple(records)))
    return project
