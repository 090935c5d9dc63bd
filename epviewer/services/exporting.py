"""Writing a project's labels to a file or a folder. Drafts and untouched photos stay out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.common.privacy import redact_attributes, redact_photo
from epviewer.formats.labels.coco.coco_export import copies_folder, export_coco
from epviewer.formats.labels.cvat import cvat_writer
from epviewer.formats.labels.labelme import labelme_writer
from epviewer.formats.labels.labelme_xml import labelme_xml_writer
from epviewer.formats.labels.plane_csv import planes_to_csv
from epviewer.formats.labels.voc import voc_writer
from epviewer.formats.labels.writing.atomic_folder import (
    check_export_folder,
    write_folder_atomically,
)
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.formats.labels.writing.export_names import choose_export_names
from epviewer.formats.labels.yolo import yolo_writer
from epviewer.outputs.guard import OutputGuard, has_photo_suffix
from epviewer.records.labels import LabelledPhoto
from epviewer.records.project import PhotoEntry
from epviewer.records.splits import TRAIN, split_role, strictest_split
from epviewer.services.baselines import format_can_hold, plan_baselines, store_baselines
from epviewer.services.datasets import read_project_labels
from epviewer.services.requests import ExportRequest, TransferOutcome
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.util.messages import Messages
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count

_FOLDER_WRITERS: dict[LabelFormat, Callable[[ExportContext], None]] = {
    LabelFormat.LABELME: labelme_writer.write,
    LabelFormat.LABELME_XML: labelme_xml_writer.write,
    LabelFormat.VOC: voc_writer.write,
    LabelFormat.YOLO: yolo_writer.write,
    LabelFormat.CVAT: cvat_writer.write,
}


def export_labels(
    project: Project, request: ExportRequest, report: ProgressCallback
) -> TransferOutcome:
    remarks = Messages()
    entries = {project.absolute_path(entry.path): entry for entry in project.records(PhotoEntry)}
    guard = _checked_guard(request, protected=[project.path, *entries])
    found = read_project_labels(project, report)
    chosen = _chosen(_twins_together(found.photos, entries.values(), remarks), request, remarks)
    photos, baselines = plan_baselines(project, list(chosen.values()), request)
    names = choose_export_names(photos, Path(project.folder, project.path.name))
    photos = [_outgoing(*pair, remarks) for pair in zip(photos, names.names, strict=True)]

    folder = request.out if request.format.is_folder else copies_folder(request.out)
    out = ExportContext(
        temporary_folder=folder,
        final_folder=folder.resolve(),
        labels=[replace(one, attributes=redact_attributes(one.attributes)) for one in found.labels],
        photos=photos,
        with_photos=request.with_photos,
        messages=remarks,
        progress=report,
        photo_root=names.root,
    )
    if request.format is LabelFormat.CSV:
        _write_planes(request.out, photos, guard)
    elif request.format is LabelFormat.COCO:
        orientations = {file: entry.orientation for file, entry in entries.items() if entry.hash}
        export_coco(request.out, out, list(chosen), orientations, guard)
    else:
        _write_folder(request, out, guard)
    copies = {photo: out.final_folder / name for photo, name in out.copies.items()}
    store_baselines(project, baselines, copies, remarks)

    if request.format is LabelFormat.CSV:
        taken = format_count(len(photos), "homography", "homographies")
    else:
        written = (format_can_hold(request.format, s, p.frame) for p in photos for s in p.shapes)
        taken = format_count(sum(written), "shape")
        words = "with labels that are not marked complete, which other tools will take for absent"
        remarks.add_note("photo", words, count=sum(bool(photo.unlabelled) for photo in photos))
    return TransferOutcome(
        summary=f"wrote {taken} on {format_count(len(photos), 'photo')} to {request.out}",
        notes=[*found.notes, *remarks.notes, *guard.notes],
        problems=[*found.problems, *remarks.problems],
    )


def _checked_guard(request: ExportRequest, protected: Sequence[Path]) -> OutputGuard:
    """Refuses, before any slow work, a target that may not be written."""
    out = request.out
    form = request.format
    if not form.is_writable:
        raise UserError(f"epviewer reads {form.display_name}, but does not write it; export COCO")
    guard = OutputGuard(f"export {form}", request.force, protected)
    if form.is_folder:
        # Whether labelme's files do go beside the photos is known only once those are named.
        check_export_folder(out, guard, beside_photos=form is LabelFormat.LABELME)
    elif has_photo_suffix(out):
        raise UserError(f"{out}: this format needs the name of a {form.suffix} file")
    else:
        guard.check(out)
    return guard


def _twins_together(
    photos: Sequence[LabelledPhoto], entries: Iterable[PhotoEntry], remarks: Messages
) -> list[LabelledPhoto]:
    """Identical photos take the strictest of their splits, so that held out stays held out."""
    splits_by_hash = defaultdict(set)
    for entry in entries:
        if entry.hash:
            splits_by_hash[entry.hash].add(entry.split)
    together = []
    for photo in photos:
        split = strictest_split([photo.split, *splits_by_hash[photo.extension.get("hash", "")]])
        if (split_role(split) or TRAIN) == (split_role(photo.split) or TRAIN):
            together.append(photo)
        else:
            remarks.add_note("photo", f"put in '{split}', with an identical one", photo.path.name)
            together.append(replace(photo, split=split))
    return together


def _chosen(
    photos: Sequence[LabelledPhoto], request: ExportRequest, remarks: Messages
) -> dict[int, LabelledPhoto]:
    """Those that are written, by their ids in COCO, which leaving out others does not change."""
    is_yolo = request.format is LabelFormat.YOLO
    needs_done = is_yolo or request.done_only
    chosen = {}
    for image_id, photo in enumerate(photos, 1):
        if request.format is LabelFormat.CSV and not photo.plane:
            continue
        if needs_done and not photo.done:
            why = ", which YOLO cannot say" if is_yolo else ""
            remarks.add_note("photo", f"left out for being not done{why}", photo.path.name)
        elif is_yolo and yolo_writer.has_only_ignored_shapes(photo):
            words = "left out for having only crowds or ignored objects, which YOLO cannot say"
            remarks.add_note("photo", words, photo.path.name)
        else:
            chosen[image_id] = photo
    if needs_done and not chosen:
        why = "; ".join(remarks.notes) or "no photo is done"
        advice = "mark the finished photos as done"
        advice += ", or choose another format" if is_yolo else ""
        raise UserError(f"there is nothing to export, so {advice} ({why})")
    return chosen


def _outgoing(photo: LabelledPhoto, name: str, remarks: Messages) -> LabelledPhoto:
    """The photo under its exported name, and without what is private."""
    named = replace(photo, attributes={**photo.attributes, "file_name": name})
    if photo.extension.get("unsized"):
        remarks.add_note("photo", "never seen, so the size that is written is a stand-in", name)
    public = redact_photo(named)
    if public is not named:
        remarks.add_note("photo", "with a position or a folder taken out of the attributes", name)
    return public


def _write_planes(file: Path, photos: Sequence[LabelledPhoto], guard: OutputGuard) -> None:
    text = planes_to_csv((photo, photo.attributes["file_name"]) for photo in photos)
    with guard.writing(file) as draft:
        draft.write_text(text, "utf-8")


def _write_folder(request: ExportRequest, out: ExportContext, guard: OutputGuard) -> None:
    # labelme's files belong beside the photos. Other formats would add a copy of each.
    holds_photos = any(photo.path.is_relative_to(out.final_folder) for photo in out.photos)
    if holds_photos and request.format is not LabelFormat.LABELME:
        raise UserError(f"{request.out}: the project's photos are in it; choose another folder")
    beside_photos = request.format is LabelFormat.LABELME and out.photo_root == out.final_folder
    with write_folder_atomically(request.out, guard, beside_photos) as draft:
        _FOLDER_WRITERS[request.format](replace(out, temporary_folder=draft))
