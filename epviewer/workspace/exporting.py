"""Writing a project's labels to a file or a folder. Drafts and untouched photos stay out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from epviewer.formats import (
    cvat_writer,
    labelme_writer,
    labelme_xml_writer,
    voc_writer,
    yolo_writer,
)
from epviewer.formats.coco_export import copies_folder, export_coco
from epviewer.formats.kinds import Format
from epviewer.formats.outgoing import Outgoing
from epviewer.formats.photo_root import name_photos
from epviewer.formats.planes import planes_text
from epviewer.formats.privacy import public_photo, without_private
from epviewer.formats.whole_folder import check_folder, whole_folder
from epviewer.scene.errors import UserError
from epviewer.scene.labels import LabelledPhoto
from epviewer.scene.overwriting import OutputGuard, is_photo
from epviewer.scene.progress import Report
from epviewer.scene.records import PhotoEntry
from epviewer.scene.remarks import Remarks
from epviewer.scene.splits import TRAIN, split_meaning, strictest
from epviewer.scene.words import counted
from epviewer.store.project import Project
from epviewer.workspace.baselines import can_hold, remember, with_baselines
from epviewer.workspace.material import labelled_photos
from epviewer.workspace.requests import Export, Outcome

_FOLDER_WRITERS: dict[Format, Callable[[Outgoing], None]] = {
    Format.LABELME: labelme_writer.write,
    Format.LABELME_XML: labelme_xml_writer.write,
    Format.VOC: voc_writer.write,
    Format.YOLO: yolo_writer.write,
    Format.CVAT: cvat_writer.write,
}


def export(project: Project, request: Export, report: Report) -> Outcome:
    remarks = Remarks()
    entries = {project.file_of(entry.path): entry for entry in project.records(PhotoEntry)}
    guard = _checked_guard(request, protected=[project.path, *entries])
    found = labelled_photos(project, report)
    chosen = _chosen(_twins_together(found.photos, entries.values(), remarks), request, remarks)
    photos, baselines = with_baselines(project, list(chosen.values()), request)
    names = name_photos(photos, Path(project.folder, project.path.name))
    photos = [_outgoing(*pair, remarks) for pair in zip(photos, names.names, strict=True)]

    folder = request.out if request.form.is_folder else copies_folder(request.out)
    out = Outgoing(
        draft=folder,
        final=folder.resolve(),
        labels=[replace(one, attributes=without_private(one.attributes)) for one in found.labels],
        photos=photos,
        with_photos=request.with_photos,
        remarks=remarks,
        report=report,
        root=names.root,
    )
    if request.form is Format.CSV:
        _write_planes(request.out, photos, guard)
    elif request.form is Format.COCO:
        orientations = {file: entry.orientation for file, entry in entries.items() if entry.hash}
        export_coco(request.out, out, list(chosen), orientations, guard)
    else:
        _write_folder(request, out, guard)
    copies = {photo: out.final / name for photo, name in out.copies.items()}
    remember(project, baselines, copies, remarks)

    if request.form is Format.CSV:
        taken = counted(len(photos), "homography", "homographies")
    else:
        written = (can_hold(request.form, s, p.frame) for p in photos for s in p.shapes)
        taken = counted(sum(written), "shape")
        words = "with labels that are not marked complete, which other tools will take for absent"
        remarks.note("photo", words, count=sum(bool(photo.unlabelled) for photo in photos))
    return Outcome(
        summary=f"wrote {taken} on {counted(len(photos), 'photo')} to {request.out}",
        notes=[*found.notes, *remarks.notes, *guard.notes],
        problems=[*found.problems, *remarks.problems],
    )


def _checked_guard(request: Export, protected: Sequence[Path]) -> OutputGuard:
    """Refuses, before any slow work, a target that may not be written."""
    out, form = request.out, request.form
    if not form.is_writable:
        raise UserError(f"epviewer reads {form.words}, but does not write it; export COCO")
    guard = OutputGuard(f"export {form}", request.force, protected)
    if form.is_folder:
        # Whether labelme's files do go beside the photos is known only once those are named.
        check_folder(out, guard, beside_photos=form is Format.LABELME)
    elif is_photo(out):
        raise UserError(f"{out}: this format needs the name of a {form.suffix} file")
    else:
        guard.check(out)
    return guard


def _twins_together(
    photos: Sequence[LabelledPhoto], entries: Iterable[PhotoEntry], remarks: Remarks
) -> list[LabelledPhoto]:
    """Identical photos take the strictest of their splits, so that held out stays held out."""
    splits_by_hash = defaultdict(set)
    for entry in entries:
        if entry.hash:
            splits_by_hash[entry.hash].add(entry.split)
    together = []
    for photo in photos:
        split = strictest([photo.split, *splits_by_hash[photo.own.get("hash", "")]])
        if (split_meaning(split) or TRAIN) == (split_meaning(photo.split) or TRAIN):
            together.append(photo)
        else:
            remarks.note("photo", f"put in '{split}', with an identical one", photo.path.name)
            together.append(replace(photo, split=split))
    return together


def _chosen(
    photos: Sequence[LabelledPhoto], request: Export, remarks: Remarks
) -> dict[int, LabelledPhoto]:
    """Those that are written, by their ids in COCO, which leaving out others does not change."""
    is_yolo = request.form is Format.YOLO
    needs_done = is_yolo or request.done_only
    chosen = {}
    for image_id, photo in enumerate(photos, 1):
        if request.form is Format.CSV and not photo.plane:
            continue
        if needs_done and not photo.done:
            why = ", which YOLO cannot say" if is_yolo else ""
            remarks.note("photo", f"left out for being not done{why}", photo.path.name)
        elif is_yolo and yolo_writer.passes_for_empty(photo):
            words = "left out for having only crowds or ignored objects, which YOLO cannot say"
            remarks.note("photo", words, photo.path.name)
        else:
            chosen[image_id] = photo
    if needs_done and not chosen:
        why = "; ".join(remarks.notes) or "no photo is done"
        advice = "mark the finished photos as done"
        advice += ", or choose another format" if is_yolo else ""
        raise UserError(f"there is nothing to export, so {advice} ({why})")
    return chosen


def _outgoing(photo: LabelledPhoto, name: str, remarks: Remarks) -> LabelledPhoto:
    """The photo under its exported name, and without what is private."""
    named = replace(photo, attributes={**photo.attributes, "file_name": name})
    if photo.own.get("unsized"):
        remarks.note("photo", "never seen, so the size that is written is a stand-in", name)
    public = public_photo(named)
    if public is not named:
        remarks.note("photo", "with a position or a folder taken out of the attributes", name)
    return public


def _write_planes(file: Path, photos: Sequence[LabelledPhoto], guard: OutputGuard) -> None:
    text = planes_text((photo, photo.attributes["file_name"]) for photo in photos)
    with guard.writing(file) as draft:
        draft.write_text(text, "utf-8")


def _write_folder(request: Export, out: Outgoing, guard: OutputGuard) -> None:
    # labelme's files belong beside the photos. Other formats would add a copy of each.
    holds_photos = any(photo.path.is_relative_to(out.final) for photo in out.photos)
    if holds_photos and request.form is not Format.LABELME:
        raise UserError(f"{request.out}: the project's photos are in it; choose another folder")
    beside_photos = request.form is Format.LABELME and out.root == out.final
    with whole_folder(request.out, guard, beside_photos) as draft:
        _FOLDER_WRITERS[request.form](replace(out, draft=draft))
