"""Bringing a file of labels into a project, as one edit."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import uuid4

import numpy as np

from epviewer.formats.coco import CocoLabels, read_coco
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label, LabelledPhoto, Plane, Shape, label_for, label_key
from epviewer.scene.photo import size_mismatch
from epviewer.scene.progress import Report
from epviewer.scene.records import Complete, PhotoEntry
from epviewer.scene.words import counted
from epviewer.store.edits import Change, Edit, added
from epviewer.store.photo_files import describe
from epviewer.store.project import Project


@dataclass
class Incoming:
    """A file's labels, with what its photos' own files say."""

    source: Path
    labels: CocoLabels
    photos: list[tuple[LabelledPhoto, PhotoEntry]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_incoming(
    source: Path, images: Path | None, report: Report, also: Sequence[Path] = ()
) -> Incoming:
    """The slow half of an import, which needs no project. Problems go to `labels.problems`."""
    report("Reading the labels", 0, 0)
    incoming = Incoming(source, read_coco(source, images, also))
    photos, problems, absent = incoming.labels.photos, incoming.labels.problems, list[str]()
    for number, photo in enumerate(photos):
        report("Reading the photos", number, len(photos))
        entry = PhotoEntry("", photo.frame.width, photo.frame.height)
        try:
            entry = describe(photo.path, "")
        except UserError as error:
            (problems if os.path.isfile(photo.path) else absent).append(str(error))
        if entry.frame != photo.frame:
            if entry.orientation < 5 or entry.frame != Frame(photo.frame.height, photo.frame.width):
                mismatch = size_mismatch(photo.path, entry.frame, photo.frame)
                problems.append(f"{mismatch}; its labels were set aside")
                continue
            masks = any("segmentation" in shape.original for shape in photo.shapes)
            lost = ", and its run-length masks became boxes" * masks
            incoming.notes.append(f"{photo.path}: its labels were turned upright with it{lost}")
        incoming.photos.append((photo, entry))
    if absent:
        incoming.notes.append(
            f"{counted(len(absent), 'photo')} not found, such as {absent[0]}. The labels are kept: "
            "put the photos there, or import again with --images"
        )
    return incoming


def import_edit(project: Project, incoming: Incoming) -> tuple[Edit, str]:
    """What the project lacks of the file, and a summary. Nothing that it has is replaced."""
    with project.database.transaction():
        labels, marks = project.labels(), set(project.records(Complete))
        entries = {entry.path: entry for entry in project.records(PhotoEntry)}
        has_plane = {plane.photo for plane in project.records(Plane)}
        stored = defaultdict(list)
        for shape in project.records(Shape):
            stored[shape.photo].append(shape)

    names, new_labels = {}, list[Label]()
    for name, attributes in incoming.labels.categories.items():
        label = label_for(labels + new_labels, [name])
        if label.name not in {known.name for known in labels + new_labels}:
            new_labels.append(replace(label, attributes=attributes))
        names[name] = label.name

    namesakes = defaultdict(list)
    for entry in entries.values():
        namesakes[entry.attributes.get("file_name")].append(entry)
    old_entries, shapes, rest, already = dict(entries), list[Shape](), list[Complete | Plane](), 0
    turns = list[Change]()
    for photo, seen in incoming.photos:
        path, file_name = project.name_of(photo.path), photo.attributes["file_name"]
        given = [replace(shape, label=names[shape.label]) for shape in photo.shapes]
        key = path  # under which the project has the photo now
        for other in [] if path in entries else namesakes[file_name]:
            # The same labels were imported before, and then or now their photo was not found.
            shared = len(_lacking(given, stored[other.path], file_name)) < len(given)
            alike = other.frame == photo.frame and (shared or not (given or stored[other.path]))
            if alike and not (other.hash and seen.hash):
                key, path = other.path, path if seen.hash else other.path
                namesakes[file_name].remove(other)
                break
        entry = entries.get(key) or replace(seen, path=path)
        if seen.hash and not entry.hash:
            if entry.frame == photo.frame != seen.frame:
                moved = [replace(shape, photo=path) for shape in stored[key]]
                stored[key] = [_turned(shape, seen) for shape in moved]
                turns += map(Change, moved, stored[key])
            entry = entry.found_as(replace(seen, path=path))
        if entry.frame != seen.frame:
            mismatch = size_mismatch(photo.path, seen.frame, entry.frame)
            incoming.labels.problems.append(f"{mismatch} in the project; it was set aside")
            continue
        turned = (_turned(shape, seen) if photo.frame != seen.frame else shape for shape in given)
        wanted = [replace(shape, photo=path) for shape in turned]
        entries[key] = replace(
            entry,
            split=entry.split or photo.split,
            done=entry.done or photo.done,
            attributes={**photo.attributes, **entry.attributes},
        )
        lacking = _lacking(wanted, stored[key], file_name)
        already += len(wanted) - len(lacking)
        shapes += lacking
        stored[key] += lacking
        open_keys = set(map(label_key, photo.unlabelled))
        still_open = {names[name] for name in names if label_key(name) in open_keys}
        complete = {Complete(key, name) for name in set(names.values()) - still_open} - marks
        marks |= complete
        rest += (replace(mark, photo=path) for mark in complete)
        if photo.plane and key not in has_plane:
            has_plane.add(key)
            rest.append(replace(photo.plane, photo=path))

    photo_changes = [Change(old_entries.get(path), entry) for path, entry in entries.items()]
    photo_changes = [change for change in photo_changes if change.before != change.after]
    rest.sort(key=lambda record: type(record).__name__)
    changes = (*added(new_labels), *photo_changes, *turns, *added(shapes), *added(rest))
    drafts = sum(shape.draft for shape in shapes)
    summary = (
        f"imported {counted(len(shapes), 'shape')} on {counted(len(incoming.photos), 'photo')}"
    )
    summary += f"; {drafts} have a detector's score, so they are drafts" * bool(drafts)
    summary += f"; {already} were there already" * bool(already)
    return Edit(f"Import {incoming.source.name}", changes), summary


def _lacking(wanted: list[Shape], stored: list[Shape], file_name: str) -> list[Shape]:
    """An imported shape's id starts with a hash of it, so it is known again after an edit."""
    ids, have, met = {s.id[:20] for s in stored}, Counter(map(_signature, stored)), Counter[bytes]()
    first, lacking = max((shape.position + 1 for shape in stored), default=0), []
    for position, shape in enumerate(wanted, first):
        signature = _signature(shape)
        met[signature] += 1
        digest = hashlib.sha256(f"{file_name!a} {met[signature]}".encode() + signature).hexdigest()[
            :20
        ]
        if met[signature] > have[signature] and digest not in ids:
            lacking.append(replace(shape, id=digest + uuid4().hex[:12], position=position))
    return lacking


def _signature(shape: Shape) -> bytes:
    points = np.vstack(shape.outlines).round(4).round(2) + 0.0
    return f"{label_key(shape.label)!a} {shape.kind}".encode() + points.tobytes()


def _turned(shape: Shape, entry: PhotoEntry) -> Shape:
    """From the pixels as stored to the upright ones, for EXIF orientations 5 to 8."""
    flips = np.array([entry.orientation in (6, 7), entry.orientation in (7, 8)])

    def upright(points: Floats) -> Floats:
        return np.where(flips, (entry.width, entry.height) - points[:, ::-1], points[:, ::-1])

    return shape.with_parts(upright(np.array(part)) for part in shape.parts)
