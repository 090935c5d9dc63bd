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
    """Its content is its own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("RGB", size, "grey")
    image.frombytes(bytes(path)[-40:].ljust(3 * size[0] * size[1], b"\x80"))
    image.save(path, **options)
    return path


def boxes_in(project):
    found = {}
    for shape in stored_records(project):
        found.setdefault(shape.photo, []).append((shape.label, *shape.box.round(2).tolist()))
    return found


def write_labels(form, folder, photos, size=SIZE, encoding="utf-8", newline="\n"):
    """`photos` maps a name to its (label, x0, y0, x1, y1) rows. Returns the files, in order."""
    files = _WRITERS[form](photos, *size)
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
        {"id": 0, "image_id": str(n), "category_id": labels.index(label)}
        | {"bbox": [x0, y0, x1 - x0, y1 - y0]}
        for n, rows in enumerate(photos.values())
        for label, x0, y0, x1, y1 in rows
    ]
    images = [{"id": n, "file_name": name, **size} for n, name in enumerate(photos)]
    categories = [{"id": n, "name": label} for n, label in enumerate(labels)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    return {"coco.json": _json(content)}


def _labelme(photos, width, height):
    def shape(label, *box):
        return {"label": label, "shape_type": "rectangle", "points": [box[:2], box[2:]]}

    size = {"imageWidth": width, "imageHeight": height, "imageData": None}
    return {
        f"file{n}.json": _json({"imagePath": name, **size, "shapes": [shape(*r) for r in rows]})
        for n, (name, rows) in enumerate(photos.items())
    }


def _annotations(photos, size, body):
    return {
        f"file{n}.xml": f"<annotation>\n<filename>{escape(name)}</filename>\n{size}\n"
        + "".join(f"<object><name>{escape(r[0])}</name>{body(*r[1:])}</object>\n" for r in rows)
        + "</annotation>\n"
        for n, (name, rows) in enumerate(photos.items())
    }


def _labelme_xml(photos, width, height):
    def body(x0, y0, x1, y1):
        corners = (x0, y0), (x1, y0), (x1, y1), (x0, y1)
        points = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in corners)
        return f"<type>bounding_box</type><polygon>{points}</polygon>"

    size = f"<imagesize><nrows>{height}</nrows><ncols>{width}</ncols></imagesize>"
    return _annotations(photos, size, body)


def _voc(photos, width, height):
    body = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>".format
    return _annotations(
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
    images = "".join(
        f'<image name={quoteattr(name)} width="{width}" height="{height}">\n'
        + "".join(box(quoteattr(label), *corners) for label, *corners in rows)
        + "</image>\n"
        for name, rows in photos.items()
    )
    return {"cvat.xml": f'<?xml version="1.0"?>\n<annotations>\n{images}</annotations>\n'}


_WRITERS = dict(zip(FORMATS, (_coco, _labelme, _labelme_xml, _voc, _yolo, _cvat), strict=True))


def project_with(project, photos, labels=("plate",)):
    """`photos` maps each file to its shapes, or to (shapes, the fields of its entry).

    A photo is done, and complete in every label, unless its fields say otherwise.
    """
    records = [Label(name, position=number) for number, name in enumerate(labels)]
    project.parent.mkdir(parents=True, exist_ok=True)
    with Project.open(project, create=True) as opened:
        for file, given in photos.items():
            shapes, fields = given if isinstance(given, tuple) else (given, {})
            name = opened.relative_name(file)
            entry = replace(read_photo_entry(file, name), **{"done": True} | fields)
            records.append(entry)
            records += [CompleteLabel(name, label) for label in labels if entry.done]
            records += [
                replace(shape, id=f"{name} {number}", photo=name, position=number)
                for number, shape in enumerate(shapes)
            ]
        opened.apply(Edit("", (), tuple(records)))
    return project
