"""Bringing labels that have been read into a project, as one edit."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path
from uuid import uuid4

import numpy as np

from epviewer.formats.kinds import Format
from epviewer.formats.locating import categories_of
from epviewer.geometry.outlines import Outlines
from epviewer.scene.errors import UserError
from epviewer.scene.labels import (
    OWN,
    Kind,
    Label,
    Plane,
    Shape,
    box_shape,
    label_key,
    labels_for,
    own_of,
)
from epviewer.scene.names import folded, likeness, stem_of
from epviewer.scene.photo import size_mismatch
from epviewer.scene.progress import Report
from epviewer.scene.records import Complete, PhotoEntry
from epviewer.scene.reframing import Unsized
from epviewer.scene.remarks import Remarks
from epviewer.scene.words import counted, listed
from epviewer.store.edits import Change, Edit, added
from epviewer.store.photo_files import survey_project
from epviewer.store.project import Project
from epviewer.store.schema import Record
from epviewer.workspace.flaws import note_flaws
from epviewer.workspace.incoming import Arrival, Incoming
from epviewer.workspace.requests import Outcome

MOST_COMPLETE = 200  # nobody looks for more labels than this in every photo


def write_incoming(
    incoming: Incoming, seed: tuple[Record, ...], report: Report
) -> tuple[Edit, Outcome]:
    """Adds what the project lacks, after the `seed` records. Nothing that it has is replaced."""
    photos = [arrival.photo for arrival in incoming.arrivals]
    outlines = Outlines(
        [part for photo in photos for shape in photo.shapes for part in shape.drawn]
    )
    with (
        Project.open(incoming.request.project, create=True) as project,
        ThreadPoolExecutor(1, "job") as aside,  # Shapely frees Python's lock
    ):
        noting = aside.submit(note_flaws, photos, outlines, flaws := Remarks())
        folders = set(map(project.name_of, {photo.path.parent for photo in photos}))
        survey = survey_project(project, report, also=folders)
        report("Writing the project", 0, 0)
        with project.database.transaction(writing=True):
            project.apply(Edit("Begin", (), seed))
            survey.write_to(project)
            plan = _Plan(project, incoming, outlines)
            edit = Edit(f"Import {incoming.request.source.name}", plan.changes)
            project.apply(edit)
            noting.result()
    outcome, moved = plan.outcome, len(survey.moves)
    flaws.note("photo", "found at another place, where the labels have followed", count=moved)
    return edit, replace(outcome, notes=outcome.notes + flaws.notes, moved=moved)


def _stem(name: str) -> str:
    return folded(stem_of(name.rpartition("/")[2]))


def _forms(shape: Shape) -> list[Shape]:
    """In which it may come back from a format that has no mask or no ellipse."""
    forms = [shape]
    if shape.kind is Kind.ELLIPSE or "segmentation" in shape.original:
        forms.append(Shape(shape.label, Kind.POLYGON, shape.drawn))
    if "segmentation" in shape.original and (shape.box != shape.extent).any():
        forms.append(box_shape(shape.label, shape.extent))
    return forms


class _Plan:
    """Photos go by the path that they have in the project now, though the import may change it."""

    def __init__(self, project: Project, incoming: Incoming, outlines: Outlines) -> None:
        self._project, self._incoming, self._remarks = project, incoming, incoming.listing.remarks
        self._name_of = cache(project.name_of)
        self._before = {entry.path: entry for entry in project.records(PhotoEntry)}
        self._entries = dict(self._before)
        # By a file's hash, by its stem, and by that of the name under which it was imported.
        self._relatives: dict[str | None, list[PhotoEntry]] = defaultdict(list)
        for entry in self._before.values():
            for key in {
                entry.hash,
                _stem(entry.path),
                _stem(entry.attributes.get("file_name", "")),
            }:
                self._relatives[key].append(entry)
        self._stored: dict[str, list[Shape]] = {}
        self._complete: dict[str, set[str]] = defaultdict(set)
        for mark in project.records(Complete):
            self._complete[mark.photo].add(mark.label)
        self._planes = {plane.photo: plane for plane in project.records(Plane)}
        self._moves, self._shapes, self._others = list[Change](), list[Shape](), list[Record]()
        self._already, self._new_planes, self._touched = 0, 0, set[str]()
        self._names, self._labels = self._meet_labels()

        arrivals = incoming.arrivals
        seen = [replace(one.entry, path=self._path(one.photo.path)) for one in arrivals]
        self._taken = {entry.path for entry in seen}
        shapes = [shape for arrival in arrivals for shape in arrival.photo.shapes]
        signatures = iter(self._signatures(shapes, outlines))
        for arrival, entry in zip(arrivals, seen, strict=True):
            try:
                self._add(arrival, entry, [next(signatures) for _ in arrival.photo.shapes])
            except UserError as error:
                self._remarks.problems.append(str(error))

    @property
    def changes(self) -> tuple[Change, ...]:
        entries = (Change(self._before.get(key), entry) for key, entry in self._entries.items())
        return (
            *added(self._labels),
            *(change for change in entries if change.before != change.after),
            *self._moves,
            *added(self._shapes),
            *added(sorted(self._others, key=lambda record: type(record) is Plane)),
        )

    @property
    def outcome(self) -> Outcome:
        entries = [self._entries[key] for key in sorted(self._touched)]
        files = (self._project.file_of(entry.path) for entry in entries if not entry.hash)
        absent = [file for file in files if not os.path.isfile(file)]
        words = (
            "not found; the labels are kept until the photo is there, or you import with --images"
        )
        for file in absent:
            self._remarks.note("photo", words, str(file))
        taken = [counted(len(self._shapes), "shape")]
        taken += [counted(self._new_planes, "homography", "homographies")] * bool(self._new_planes)
        formats = listed([form.words for form in self._incoming.listing.formats])
        summary = f"imported {listed(taken)} on {counted(len(entries), 'photo')} from {formats}"
        drafts, problems = sum(shape.draft for shape in self._shapes), self._remarks.problems
        summary += f"; {drafts:,} have a detector's score, so they are drafts" * bool(drafts)
        summary += f"; {counted(self._already, 'was', 'were')} there already" * bool(self._already)
        summary += f"; {counted(len(problems), 'entry', 'entries')} set aside" * bool(problems)
        return Outcome(summary, self._remarks.notes, problems, len(absent))

    def _path(self, file: Path) -> str:
        folder = self._name_of(file.parent)
        return file.name if folder == "." else f"{folder}/{file.name}"

    def _meet_labels(self) -> tuple[dict[str, str], list[Label]]:
        """From each category to its label's name, and the labels that are new."""
        listing, labels = self._incoming.listing, self._project.labels()
        found, new = labels_for(labels, listing.categories), dict[str, Label]()
        old = {label.name for label in labels}
        for name, label in found.items():
            if label.name not in old and label.name not in new:
                colour, attributes = (
                    listing.colours.get(name, label.colour),
                    listing.categories[name],
                )
                new[label.name] = replace(label, colour=colour, attributes=attributes)
        if len(found) > MOST_COMPLETE:
            words = "so each is complete only in the photos that have it"
            self._remarks.note("label", f"in all, {words}", count=len(found))
        return {name: label.name for name, label in found.items()}, list(new.values())

    def _add(self, arrival: Arrival, seen: PhotoEntry, signatures: list[bytes]) -> None:
        photo, key = arrival.photo, self._key(arrival, seen)
        entry = self._entries.get(key, seen)
        if seen.hash and not entry.hash:
            entry = self._found_at_last(key, entry, seen)
        unsized = photo.own.get("unsized")
        if unsized and entry.frame != seen.frame:  # the project knows the size that it lacks
            photo = entry.fitted(photo) or photo
            signatures = self._signatures(photo.shapes)
        if entry.frame != photo.frame:
            mismatch = size_mismatch(photo.path, seen.frame, entry.frame)
            raise UserError(f"{mismatch} in the project; it was set aside")
        own = {"unsized": unsized if entry is seen else None, **self._origin(arrival, entry)}
        own = {name: value for name, value in own.items() if value} | {**own_of(entry.attributes)}
        attributes = {**photo.attributes, **entry.attributes, OWN: own}
        if not own:
            del attributes[OWN]
        split, done = entry.split or photo.split, entry.done or photo.done
        self._entries[key] = replace(entry, split=split, done=done, attributes=attributes)
        self._touched.add(key)

        lacking = self._lacking(photo.shapes, signatures, key, arrival.listed.name, entry.path)
        if lacking and key in self._before and arrival.given.frame != photo.frame:
            # They may have come in, and been edited, before the photo's frame was known.
            given = arrival.given.shapes
            unknown = self._lacking(given, self._signatures(given), key, arrival.listed.name, "")
            places = {shape.position for shape in unknown}
            lacking = [shape for shape in lacking if shape.position in places]
        self._already += len(signatures) - len(lacking)
        self._shapes += lacking
        self._stored[key] += lacking
        self._mark_complete(arrival, key, entry.path)
        if photo.plane and key not in self._planes:
            self._planes[key] = replace(photo.plane, photo=entry.path)
            self._others.append(self._planes[key])
            self._new_planes += 1
        elif photo.plane and replace(photo.plane, photo=key) != replace(
            self._planes[key], photo=key
        ):
            self._remarks.note("photo", "with another homography in the project, which stays", key)

    def _origin(self, arrival: Arrival, entry: PhotoEntry) -> dict[str, str | None]:
        """Where to look later: for the photo if it is absent, and for the meaning of COCO's ids."""
        listing = self._incoming.listing
        is_coco = Format.COCO in listing.formats and arrival.listed.says_all
        return {
            "ids": self._name_of(arrival.listed.file) if is_coco else None,
            "near": None if entry.hash else self._name_of(listing.root),
            "name": None if entry.hash else arrival.where.name,
        }

    def _mark_complete(self, arrival: Arrival, key: str, path: str) -> None:
        names: Iterable[str] = categories_of(self._incoming.listing, arrival.listed)
        if len(self._names) > MOST_COMPLETE:
            names = {shape.label for shape in arrival.photo.shapes if not shape.draft}
        open_keys = set(map(label_key, arrival.photo.unlabelled))
        still_open = {self._names[name] for name in names if label_key(name) in open_keys}
        new = {self._names[name] for name in names} - still_open - self._complete[key]
        self._others += (Complete(path, name) for name in sorted(new))
        self._complete[key] |= new

    def _found_at_last(self, key: str, entry: PhotoEntry, seen: PhotoEntry) -> PhotoEntry:
        if not (change := entry.reframing_to(seen)):
            return entry
        if change.changes:
            moved = [replace(shape, photo=seen.path) for shape in self._shapes_of(key)]
            self._stored[key] = [change.shape(shape) for shape in moved]
            self._moves += map(Change, moved, self._stored[key])
            if key in self._planes:
                self._planes[key] = change.plane(
                    plane := replace(self._planes[key], photo=seen.path)
                )
                self._moves.append(Change(plane, self._planes[key]))
        return entry.found_as(seen)

    def _key(self, arrival: Arrival, seen: PhotoEntry) -> str:
        """The labels may be there already: on a copy of the photo, or one was not found."""
        if seen.path in self._entries:
            return seen.path
        given, origin = arrival.given, arrival.given.own.get("hash")
        name, is_relative = (
            arrival.listed.name,
            arrival.photo.own.get("unsized") == Unsized.RELATIVE,
        )
        namesakes = [
            other
            for other in self._relatives[_stem(name)]
            if other.attributes.get("file_name") == name
            or ((other.hash or is_relative) and likeness(name, other.path))
        ]
        twins = self._relatives[origin or seen.hash] if origin or seen.hash else []
        for other in (*twins, *(one for one in namesakes if not (one.hash and seen.hash))):
            if other.path in self._taken:
                continue
            fitted = other.fitted(arrival.photo) if other.hash or is_relative else given
            if not fitted or fitted.frame != other.frame:
                continue
            theirs, stored = fitted.shapes, self._shapes_of(other.path)
            lacking = self._lacking(theirs, self._signatures(theirs), other.path, name, "")
            is_origin = origin == other.hash and origin and len(twins) == 1
            if is_origin or len(lacking) < len(theirs) or not (theirs or stored):
                self._taken.add(other.path)
                return other.path
        return seen.path

    def _shapes_of(self, key: str) -> list[Shape]:
        if key not in self._stored:
            self._stored[key] = (
                self._project.records(Shape, photo=key) if key in self._before else []
            )
        return self._stored[key]

    def _lacking(
        self, wanted: Sequence[Shape], signatures: list[bytes], key: str, name: str, path: str
    ) -> list[Shape]:
        """An imported shape's id starts with a hash of it, so it is known again after an edit."""
        stored, met = self._shapes_of(key), dict[bytes, int]()
        ids, have = {shape.id[:20] for shape in stored}, Counter[bytes]()
        if stored:
            forms = [form for shape in stored for form in _forms(shape)]
            have.update(self._signatures(forms, renames=False))
        first, lacking = max((shape.position + 1 for shape in stored), default=0), []
        prefix, noise = f"{name!a} ".encode(), uuid4().hex[:12]
        for position, (s, signature) in enumerate(zip(wanted, signatures, strict=True), first):
            met[signature] = count = met.get(signature, 0) + 1
            digest = hashlib.sha256(b"%b%d%b" % (prefix, count, signature)).hexdigest()[:20]
            if count > have.get(signature, 0) and digest not in ids:
                facts = s.attributes, s.maker, s.draft, False, False, s.original
                label = self._names[s.label]
                lacking.append(
                    Shape(label, s.kind, s.parts, *facts, digest + noise, path, position)
                )
        return lacking

    def _signatures(
        self, shapes: Sequence[Shape], outlines: Outlines | None = None, renames: bool = True
    ) -> list[bytes]:
        """The label, the kind and the points to a hundredth of a pixel. A mask goes by its box."""

        @cache
        def title(label: str, kind: Kind) -> bytes:
            return f"{label_key(self._names[label] if renames else label)!a} {kind}".encode()

        outlines = outlines or Outlines([part for shape in shapes for part in shape.drawn])
        rounded = outlines.points.round(4)
        points = np.add(rounded.round(2, rounded), 0.0, rounded).ravel().view(np.uint8).data
        ends, part, signatures = [0, *(16 * outlines.ends).tolist()], 0, []
        for shape in shapes:
            start, part = part, part + len(shape.parts)
            if "segmentation" in shape.original:
                signatures += self._signatures([box_shape(shape.label, shape.box)], None, renames)
            else:
                signatures.append(title(shape.label, shape.kind) + points[ends[start] : ends[part]])
        return signatures
