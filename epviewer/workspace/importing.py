"""Bringing a file of labels into a project, as one edit."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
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
        plan = _Plan(project, incoming.labels.categories)
    for photo, seen in incoming.photos:
        try:
            plan.add(photo, replace(seen, path=project.name_of(photo.path)))
        except UserError as error:
            incoming.labels.problems.append(str(error))
    shapes, photos = counted(len(plan.shapes), "shape"), counted(len(incoming.photos), "photo")
    drafts = sum(shape.draft for shape in plan.shapes)
    summary = f"imported {shapes} on {photos}"
    summary += f"; {drafts:,} have a detector's score, so they are drafts" * bool(drafts)
    summary += f"; {plan.already:,} were there already" * bool(plan.already)
    return Edit(f"Import {incoming.source.name}", plan.changes), summary


class _Plan:
    """Photos go by the path that they have in the project now, though the import may change it."""

    def __init__(self, project: Project, categories: Mapping[str, Mapping[str, Any]]) -> None:
        self.shapes, self.already = list[Shape](), 0
        self._before = {entry.path: entry for entry in project.records(PhotoEntry)}
        self._entries = dict(self._before)
        self._namesakes: dict[str | None, list[PhotoEntry]] = defaultdict(list)
        for entry in self._before.values():
            self._namesakes[entry.attributes.get("file_name")].append(entry)
        self._stored: dict[str, list[Shape]] = defaultdict(list)
        for shape in project.records(Shape):
            self._stored[shape.photo].append(shape)
        self._complete = set(project.records(Complete))
        self._has_plane = {plane.photo for plane in project.records(Plane)}
        self._turns, self._marks, self._planes = list[Change](), list[Complete](), list[Plane]()

        labels, self._labels, self._names = project.labels(), list[Label](), dict[str, str]()
        for name, attributes in categories.items():
            if (label := label_for(labels, [name])) not in labels:
                labels.append(replace(label, attributes=attributes))
                self._labels.append(labels[-1])
            self._names[name] = label.name

    @property
    def changes(self) -> tuple[Change, ...]:
        entries = (Change(self._before.get(key), entry) for key, entry in self._entries.items())
        return (
            *added(self._labels),
            *(change for change in entries if change.before != change.after),
            *self._turns,
            *added([*self.shapes, *self._marks, *self._planes]),
        )

    def add(self, photo: LabelledPhoto, seen: PhotoEntry) -> None:
        given = [replace(shape, label=self._names[shape.label]) for shape in photo.shapes]
        key = self._key(photo, given, seen)
        entry = self._entries.get(key, seen)
        if seen.hash and not entry.hash:  # it is found at last
            if entry.frame == photo.frame != seen.frame:
                moved = [replace(shape, photo=seen.path) for shape in self._stored[key]]
                self._stored[key] = [_turned(shape, seen) for shape in moved]
                self._turns += map(Change, moved, self._stored[key])
            entry = entry.found_as(seen)
        if entry.frame != seen.frame:
            mismatch = size_mismatch(photo.path, seen.frame, entry.frame)
            raise UserError(f"{mismatch} in the project; it was set aside")
        attributes = {**photo.attributes, **entry.attributes}
        split, done = entry.split or photo.split, entry.done or photo.done
        self._entries[key] = replace(entry, split=split, done=done, attributes=attributes)

        upright = [_turned(s, seen) if photo.frame != seen.frame else s for s in given]
        lacking = _lacking(upright, self._stored[key], photo.attributes["file_name"])
        self.already += len(upright) - len(lacking)
        self.shapes += (replace(shape, photo=entry.path) for shape in lacking)
        self._stored[key] += lacking

        open_keys = set(map(label_key, photo.unlabelled))
        still_open = {ours for name, ours in self._names.items() if label_key(name) in open_keys}
        new = {Complete(key, name) for name in {*self._names.values()} - still_open}
        self._marks += (replace(mark, photo=entry.path) for mark in new - self._complete)
        self._complete |= new
        if photo.plane and key not in self._has_plane:
            self._has_plane.add(key)
            self._planes.append(replace(photo.plane, photo=entry.path))

    def _key(self, photo: LabelledPhoto, given: list[Shape], seen: PhotoEntry) -> str:
        """The same labels may be there already, if then or now their photo was not found."""
        file_name = photo.attributes["file_name"]
        for other in [] if seen.path in self._entries else self._namesakes[file_name]:
            stored = self._stored[other.path]
            shared = len(_lacking(given, stored, file_name)) < len(given) or not (given or stored)
            if shared and other.frame == photo.frame and not (other.hash and seen.hash):
                self._namesakes[file_name].remove(other)
                return other.path
        return seen.path


def _lacking(wanted: list[Shape], stored: list[Shape], file_name: str) -> list[Shape]:
    """An imported shape's id starts with a hash of it, so it is known again after an edit."""
    ids, have, met = {s.id[:20] for s in stored}, Counter(map(_signature, stored)), Counter[bytes]()
    first, lacking = max((shape.position + 1 for shape in stored), default=0), []
    for position, shape in enumerate(wanted, first):
        signature = _signature(shape)
        met[signature] += 1
        named = f"{file_name!a} {met[signature]}".encode() + signature
        digest = hashlib.sha256(named).hexdigest()[:20]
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
