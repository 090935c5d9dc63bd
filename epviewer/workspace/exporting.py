"""Writing a project's labels to a file. Drafts and untouched photos stay out."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from epviewer.formats import (
    cvat_writer,
    labelme_writer,
    labelme_xml_writer,
    voc_writer,
    yolo_writer,
)
from epviewer.formats.coco_writer import write_coco
from epviewer.formats.kinds import Format
from epviewer.formats.outgoing import Outgoing
from epviewer.formats.planes import planes_text
from epviewer.formats.whole_folder import check_free, whole_folder
from epviewer.scene.errors import UserError
from epviewer.scene.files import replacing
from epviewer.scene.labels import Kind, LabelledPhoto
from epviewer.scene.photo import SUFFIXES
from epviewer.scene.progress import Report
from epviewer.scene.records import PhotoEntry
from epviewer.scene.remarks import Remarks
from epviewer.scene.words import counted
from epviewer.store.project import SUFFIX, Project
from epviewer.workspace.material import labelled_photos
from epviewer.workspace.requests import Export, Outcome

_WRITERS: dict[Format, Callable[[Outgoing], None]] = {
    Format.LABELME: labelme_writer.write,
    Format.LABELME_XML: labelme_xml_writer.write,
    Format.VOC: voc_writer.write,
    Format.YOLO: yolo_writer.write,
    Format.CVAT: cvat_writer.write,
}


def export(project: Project, request: Export, report: Report) -> Outcome:
    out, form, remarks = request.out, request.form, Remarks()
    _check_target(project, request)
    found = labelled_photos(project, report)
    photos = [photo for photo in found.photos if photo.plane or form is not Format.CSV]
    root = _root(photos, Path(project.folder))
    for number, photo in enumerate(photos):
        name = "/".join(photo.path.parts[len(root.parts) :])
        photos[number] = replace(photo, attributes={**photo.attributes, "file_name": name})
        if photo.own.get("unsized"):
            remarks.note("photo", "never seen, so the size that is written is a stand-in", name)

    taken = counted(sum(len(photo.shapes) for photo in photos), "shape")
    if form is Format.CSV:
        taken = counted(len(photos), "homography", "homographies")
        with replacing(out) as draft:
            text = planes_text((photo, photo.attributes["file_name"]) for photo in photos)
            draft.write_text(text, "utf-8")
    elif form is Format.COCO:
        info = {"epviewer": version("epviewer")}
        with suppress(ValueError):  # on another Windows drive
            info["images"] = Path(os.path.relpath(root, out.parent.resolve())).as_posix()
        write_coco(out, found.labels, photos, info)
        _note_stand_ins(photos, remarks)
    else:
        precious = [project.path, *(project.file_of(e.path) for e in project.records(PhotoEntry))]
        # labelme's files belong beside the photos. Other formats would add a copy of each.
        real = out.resolve()
        if form is not Format.LABELME and any(p.path.is_relative_to(real) for p in photos):
            raise UserError(f"{out}: the project's photos are in it; choose another folder")
        with whole_folder(out, request.force, precious) as draft:
            facts = found.labels, photos, request.with_photos, remarks, report
            _WRITERS[form](Outgoing(draft, out.resolve(), *facts))

    if form is not Format.CSV:
        words = "with labels that are not marked complete, which other tools will take for absent"
        remarks.note("photo", words, count=sum(bool(photo.unlabelled) for photo in photos))
    summary = f"wrote {taken} on {counted(len(photos), 'photo')} to {out}"
    return Outcome(summary, [*found.notes, *remarks.notes], found.problems)


def _check_target(project: Project, request: Export) -> None:
    out, form = request.out, request.form
    if form.is_folder:
        return check_free(out, request.force)
    is_project = os.path.exists(out) and project.path.exists() and out.samefile(project.path)
    if os.path.isdir(out) or out.suffix.lower() in (*SUFFIXES, SUFFIX) or is_project:
        raise UserError(f"{out}: this format needs the name of a {form.suffix} file")
    if os.path.lexists(out) and not request.force:
        raise UserError(
            f"{out}: there is a file of that name already; choose another, or add --force"
        )
    return None


def _note_stand_ins(photos: Sequence[LabelledPhoto], remarks: Remarks) -> None:
    kinds = Counter(shape.kind for photo in photos for shape in photo.shapes)
    for kind, by in ((Kind.ELLIPSE, "a polygon"), (Kind.POLYLINE, "a box"), (Kind.POINT, "a box")):
        remarks.note(kind, f"written as {by}", count=kinds[kind])


def _root(photos: Sequence[LabelledPhoto], project_folder: Path) -> Path:
    """The folder from which photos are named. Imported ones keep their names, if those differ."""
    bases = set()
    for photo in photos:
        given = Path(photo.attributes.get("file_name", "")).parts
        if (
            given
            and len(given) < len(photo.path.parts)
            and photo.path.parts[-len(given) :] == given
        ):
            bases.add(photo.path.parents[len(given) - 1])
        else:
            inside = photo.path.is_relative_to(project_folder)
            bases.add(project_folder if inside else photo.path.parent)
    return Path(os.path.commonpath(bases or [project_folder]))
