"""Working out all that an import changes in a project."""

import copy
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from uuid import uuid4

from epviewer.formats.kinds import Format
from epviewer.formats.locating import categories_of
from epviewer.scene.errors import UserError
from epviewer.scene.labels import (
    OWN,
    Label,
    LabelledPhoto,
    Plane,
    Shape,
    label_key,
    labels_for,
    own_of,
)
from epviewer.scene.records import Baseline, Complete, PhotoEntry
from epviewer.scene.splits import is_held_out, split_meaning, strictest
from epviewer.store.edits import Change, added
from epviewer.store.project import Project
from epviewer.workspace import baselines
from epviewer.workspace.incoming import Arrival, Incoming, OtherSize
from epviewer.workspace.lineage import Candidate, Returning, chosen_baselines
from epviewer.workspace.merging import Common, Effect, Merged, merge, merge_old_export
from epviewer.workspace.photo_matching import PhotoMatcher
from epviewer.workspace.shape_ids import digest_in, digests_of
from epviewer.workspace.shape_matching import Pairing, any_label, same_label

MOST_COMPLETE = 200  # nobody looks for more labels than this in every photo
NOISE_LETTERS = 12  # after the digest in a shape's id


@dataclass
class PhotoPlan:
    """One photo of the project, as the import leaves it."""

    before: PhotoEntry | None
    entry: PhotoEntry
    shapes: list[Shape]
    plane: Plane | None
    complete: set[str]
    baselines: list[Baseline]
    effects: dict[Effect, Counter[str]] = field(default_factory=dict)
    has_new_plane: bool = False


@dataclass(frozen=True)
class _Placed:
    """An arrival whose photo is known, with its shapes as the project would store them."""

    key: str
    arrival: Arrival
    photo: LabelledPhoto  # in the frame of the project's photo
    shapes: list[Shape]


class ImportPlan:
    """Photos go by the path that they have in the project now, though the import may change it."""

    def __init__(self, project: Project, incoming: Incoming) -> None:
        self.photos: dict[str, PhotoPlan] = {}
        self.remarks = copy.deepcopy(incoming.listing.remarks)
        self.resized = incoming.resized
        self.project = project
        self._incoming = incoming
        self._listing = incoming.listing
        self._rescale = incoming.request.rescale
        self._folder_name = cache(project.name_of)
        self._created = baselines.now()

        self._entries = {entry.path: entry for entry in project.records(PhotoEntry)}
        self._planes = {plane.photo: plane for plane in project.records(Plane)}
        self._baselines = baselines.baselines_by_photo(project)
        self._stored_shapes = cache(lambda path: project.records(Shape, photo=path))
        self._complete = defaultdict[str, set[str]](set)
        for mark in project.records(Complete):
            self._complete[mark.photo].add(mark.label)
        self._meet_labels(project.labels())

        # By the kind of record, since the project writes each run of one kind at once.
        self._changes = {kind: list[Change]() for kind in (Shape, Complete, Plane, Baseline)}
        placed = self._place_arrivals()
        arrival_counts = Counter(one.key for one in placed)
        # Two files for one photo may each hold a part of its labels, so neither is a new version.
        sole = {one.key: one for one in placed if arrival_counts[one.key] == 1}
        bases = chosen_baselines(
            {key: self._returning(one) for key, one in sole.items()},
            has_no_ids=Format.YOLO in self._listing.formats,
        )
        for one in placed:
            self._take(one, bases.get(one.key), is_sole=one.key in sole)

    @property
    def changes(self) -> list[Change]:
        entries = [Change(photo.before, photo.entry) for photo in self.photos.values()]
        return [
            *added(self.new_labels),
            *(change for change in entries if change.before != change.after),
            *(change for changes in self._changes.values() for change in changes),
        ]

    @property
    def unpacked_photos(self) -> list[Path]:
        """Those that the project will use, and that are not in their places yet."""
        files = (self.project.file_of(photo.entry.path) for photo in self.photos.values())
        return [file for file in files if self._incoming.staging.is_waiting(file)]

    def _meet_labels(self, labels: list[Label]) -> None:
        """Each category joins the label of its name, or becomes a new one."""
        found = labels_for(labels, self._listing.categories)
        old_names = {label.name for label in labels}
        new: dict[str, Label] = {}
        for category, label in found.items():
            if label.name not in old_names and label.name not in new:
                new[label.name] = replace(
                    label,
                    colour=self._listing.colours.get(category, label.colour),
                    attributes=self._listing.categories[category],
                )
        if len(found) > MOST_COMPLETE:
            words = "in all, so each is complete only in the photos that have it"
            self.remarks.note("label", words, count=len(found))
        self.new_labels = list(new.values())
        self._new_names = set(new)
        self._label_of = {category: label.name for category, label in found.items()}
        self._listed_labels = set(self._label_of.values())
        self._label_by_key = {key: label.name for label in labels for key in label.keys}
        self._label_by_key |= {label_key(label.name): label.name for label in labels}

    def _label_now(self, name: str) -> str:
        """A label's name today, though it may have been renamed or merged."""
        return self._label_by_key.get(label_key(name), name)

    def _place_arrivals(self) -> list[_Placed]:
        arrivals = self._incoming.arrivals
        paths = [self._path_of(arrival.photo.path) for arrival in arrivals]
        matcher = PhotoMatcher(self._entries, self._baselines, self._shares_shapes, self._file_of)
        placed = []
        for arrival, path, key in zip(
            arrivals, paths, matcher.keys_of(arrivals, paths), strict=True
        ):
            try:
                placed.append(self._place(arrival, replace(arrival.entry, path=path), key))
            except UserError as error:
                self.remarks.problems.append(str(error))
                self.resized += isinstance(error, OtherSize) and error.is_resized
        return placed

    def _path_of(self, file: Path) -> str:
        folder = self._folder_name(file.parent)
        return file.name if folder == "." else f"{folder}/{file.name}"

    def _shares_shapes(self, entry: PhotoEntry, shapes: Sequence[Shape], name: str) -> bool:
        ours = self._stored_shapes(entry.path)
        if not (ours and shapes):
            return not (ours or shapes)
        theirs = [replace(shape, label=self._label_of[shape.label]) for shape in shapes]
        pairing = Pairing(ours, theirs, entry.frame)
        pairing.by_key([*map(digest_in, ours)], self._digests(shapes, name))
        was_exported = any(baseline.exported for baseline in self._baselines[entry.path])
        pairing.by_geometry(any_label if was_exported else same_label)
        return bool(pairing.pairs)

    def _digests(self, shapes: Sequence[Shape], name: str) -> list[str]:
        return digests_of(shapes, [self._label_of[shape.label] for shape in shapes], name)

    def _place(self, arrival: Arrival, seen: PhotoEntry, key: str) -> _Placed:
        """Brings the file's labels and the project's into one frame."""
        plan = self.photos.get(key) or self._plan_for(key, seen)
        is_unseen = not plan.entry.hash
        is_resized = key == seen.path and plan.entry.frame != seen.frame
        if seen.hash and (is_unseen or is_resized):
            self._follow_file(plan, seen)
        photo = arrival.photo
        if plan.entry.frame != photo.frame:
            is_own_file = seen.hash and key == seen.path
            may_fit = not is_own_file and (photo.own.get("unsized") or self._rescale)
            fitted = plan.entry.fitted(photo, self._rescale) if may_fit else None
            if not fitted and is_own_file:
                raise OtherSize(photo.path, seen, plan.entry.frame)
            if not fitted:
                raise OtherSize(self.project.file_of(key), plan.entry, photo.frame)
            photo = fitted
        self.photos[key] = plan
        self._note_origin(plan, arrival)
        return _Placed(key, arrival, photo, self._as_stored(plan, arrival, photo))

    def _plan_for(self, key: str, seen: PhotoEntry) -> PhotoPlan:
        before = self._entries.get(key)
        return PhotoPlan(
            before=before,
            entry=before or seen,
            shapes=list(self._stored_shapes(key)) if before else [],
            plane=self._planes.get(key),
            complete=self._complete[key],
            baselines=self._baselines[key],
        )

    def _follow_file(self, plan: PhotoPlan, seen: PhotoEntry) -> None:
        """The project's labels move to a photo that is found at last, or that was resized."""
        change = plan.entry.reframing_to(seen, self._rescale)
        if not change or (plan.entry.hash and not self._rescale):
            return
        plan.entry = plan.entry.found_as(seen)
        # A new path reaches the photo's other records by itself, before these changes do.
        plan.shapes = [replace(shape, photo=seen.path) for shape in plan.shapes]
        plan.baselines = [replace(one, photo=seen.path) for one in plan.baselines]
        plan.plane = plan.plane and replace(plan.plane, photo=seen.path)
        if change.changes:
            moved = [change.shape(shape) for shape in plan.shapes]
            self._changes[Shape] += map(Change, plan.shapes, moved)
            plan.shapes = moved
        if change.changes and plan.plane:
            moved_plane = change.plane(plan.plane)
            self._changes[Plane].append(Change(plan.plane, moved_plane))
            plan.plane = moved_plane

    def _note_origin(self, plan: PhotoPlan, arrival: Arrival) -> None:
        """Where to look later: for the photo if it is absent, and for the meaning of COCO's ids."""
        entry = plan.entry
        staging = self._incoming.staging
        own = {}
        if not plan.before:
            own["unsized"] = arrival.photo.own.get("unsized")
            if (origin := arrival.photo.own.get("hash")) != entry.hash:
                own["origin"] = origin  # the hash of the photo of which this one is a copy
        is_coco = Format.COCO in self._listing.formats and arrival.listed.says_all
        if is_coco and not staging.is_packed(arrival.listed.file):
            own["ids"] = self._path_of(arrival.listed.file)
        if not entry.hash:
            root = staging.as_given(self._listing.root)
            own["near"] = self._folder_name(root if root == self._listing.root else root.parent)
            own["name"] = arrival.where.name
        own = {name: value for name, value in own.items() if value} | {**own_of(entry.attributes)}
        attributes = {**arrival.photo.attributes, **entry.attributes, OWN: own}
        if not own:
            del attributes[OWN]
        plan.entry = replace(entry, attributes=attributes)

    def _as_stored(self, plan: PhotoPlan, arrival: Arrival, photo: LabelledPhoto) -> list[Shape]:
        name = arrival.listed.name
        digests = self._digests(photo.shapes, name)
        if plan.shapes and arrival.given.frame != photo.frame:
            # They may have come in, and been edited, before the photo's frame was known.
            known = set(map(digest_in, plan.shapes))
            unframed = self._digests(arrival.given.shapes, name)
            digests = [
                old if old in known else new for old, new in zip(unframed, digests, strict=True)
            ]
        noise = uuid4().hex[:NOISE_LETTERS]
        return [
            Shape(
                label=self._label_of[shape.label],
                kind=shape.kind,
                parts=shape.parts,
                attributes=shape.attributes,
                maker=shape.maker,
                draft=shape.draft,
                original=shape.original,
                id=digest + noise,
                photo=plan.entry.path,
                position=position,
            )
            for position, (shape, digest) in enumerate(
                zip(photo.shapes, digests, strict=True), _next_position(plan.shapes)
            )
        ]

    def _returning(self, placed: _Placed) -> Returning:
        plan = self.photos[placed.key]
        listed = placed.arrival.listed
        # A detector's results and a table of homographies are no version of anything.
        is_version = listed.says_all or listed.own.baseline
        candidates = [
            Candidate(baseline, placed.shapes, self._label_now)
            for baseline in plan.baselines
            if is_version and baseline.frame == plan.entry.frame
        ]
        maker = f"import:{listed.file.name}"
        return Returning(
            shapes=placed.shapes,
            file=self._file_of(placed.arrival),
            stated_id=listed.own.baseline,
            candidates=candidates,
            from_namesake=frozenset(shape.id for shape in plan.shapes if shape.maker == maker),
        )

    def _file_of(self, arrival: Arrival) -> str:
        return self._path_of(self._incoming.staging.as_given(arrival.listed.file))

    def _take(self, placed: _Placed, base: Candidate | None, is_sole: bool) -> None:
        plan = self.photos[placed.key]
        shapes = placed.shapes
        if not is_sole:  # an earlier file may have added some
            first = _next_position(plan.shapes)
            shapes = [replace(shape, position=first + n) for n, shape in enumerate(shapes)]
        merged = self._merge(plan, placed.arrival, shapes, base)
        self._changes[Shape] += merged.changes
        plan.shapes += [after for before, after in merged.changes if isinstance(after, Shape)]
        for effect, counts in merged.effects.items():
            plan.effects.setdefault(effect, Counter()).update(counts)

        baseline = base.baseline if base else None
        is_done = self._take_progress(plan, placed, baseline)
        self._take_split(plan, placed.photo, baseline)
        self._take_plane(plan, placed.photo)
        if is_sole and (base or placed.arrival.listed.says_all):
            self._store_baseline(plan, placed.arrival, merged, baseline, is_done)

    def _merge(
        self, plan: PhotoPlan, arrival: Arrival, shapes: list[Shape], base: Candidate | None
    ) -> Merged:
        frame = plan.entry.frame
        listed = arrival.listed
        if base:
            return merge(plan.shapes, shapes, self._common(arrival, base), frame)
        is_labelled = any(not shape.draft for shape in plan.shapes)
        if is_labelled and listed.is_ours and not listed.own.baseline:
            return merge_old_export(plan.shapes, shapes, frame)
        merged = merge(plan.shapes, shapes, None, frame)
        if is_labelled and listed.says_all and Effect.ADDED in merged.effects:
            words = "whose labels are no later version of an export, so they only add to yours"
            self.remarks.note("photo", words, plan.entry.path)
        return merged

    def _common(self, arrival: Arrival, base: Candidate) -> Common:
        listed = arrival.listed
        is_whole = listed.says_all and not listed.lost
        # With no id, a file that lists its classes may be a selection of them.
        is_selection = self._listing.declares_categories and not listed.own.baseline
        looked_for = None
        if listed.looked_for is not None:
            looked_for = {self._label_of.get(category) for category in listed.looked_for}

        def may_remove(shape: Shape) -> bool:
            if not is_whole or (is_selection and shape.label not in self._listed_labels):
                return False
            if looked_for is not None and shape.label not in looked_for:
                return False
            frame = base.baseline.frame
            return all(baselines.can_hold(form, shape, frame) for form in self._listing.formats)

        return Common(base.shapes, may_remove, keeps_attributes=bool(listed.own.baseline))

    def _take_progress(self, plan: PhotoPlan, placed: _Placed, baseline: Baseline | None) -> bool:
        """Marks the photo as done and its labels as complete. Returns whether the file is done."""
        is_done = placed.photo.done
        labels = self._complete_labels(placed.arrival)
        says_so = placed.arrival.listed.own.done
        if baseline and baseline.is_ours and not (says_so and not baseline.done):
            # A trip through another tool finishes nothing.
            is_done = baseline.done
            labels = labels & self._new_names if is_done and plan.entry.done else set()
        elif baseline and baseline.done and not plan.entry.done:
            labels = set()  # it has been reopened here
        else:
            plan.entry = replace(plan.entry, done=plan.entry.done or is_done)
        new = sorted(labels - plan.complete)
        self._changes[Complete] += added(Complete(plan.entry.path, label) for label in new)
        plan.complete.update(new)
        return is_done

    def _complete_labels(self, arrival: Arrival) -> set[str]:
        photo = arrival.photo
        categories = categories_of(self._listing, arrival.listed)
        if len(self._label_of) > MOST_COMPLETE:
            categories = [shape.label for shape in photo.shapes if not shape.draft]
            still_open = {name for name in categories if name in photo.unlabelled}
        else:
            open_keys = set(map(label_key, photo.unlabelled))
            still_open = {name for name in categories if label_key(name) in open_keys}
        labels = {self._label_of[name] for name in categories}
        return labels - {self._label_of[name] for name in still_open}

    def _take_split(self, plan: PhotoPlan, photo: LabelledPhoto, baseline: Baseline | None) -> None:
        """Where the two disagree, a photo that either side holds out stays held out."""
        ours = plan.entry.split
        theirs = photo.split
        if not theirs or (split_meaning(ours) or ours) == (split_meaning(theirs) or theirs):
            return
        if not ours and baseline and baseline.is_ours and not is_held_out(theirs):
            return  # an export has to put a photo with no split somewhere
        if not ours or is_held_out(theirs):
            plan.entry = replace(plan.entry, split=strictest([ours, theirs]))
        if ours:
            words = f"in {ours} here and in {theirs} there, now in {plan.entry.split}"
            self.remarks.note("photo", words, plan.entry.path)

    def _take_plane(self, plan: PhotoPlan, photo: LabelledPhoto) -> None:
        if not photo.plane:
            return
        theirs = replace(photo.plane, photo=plan.entry.path)
        if not plan.plane:
            plan.plane = theirs
            plan.has_new_plane = True
            self._changes[Plane].append(Change(None, theirs))
        elif plan.plane != theirs:
            words = "with another homography in the project, which stays"
            self.remarks.note("photo", words, plan.entry.path)

    def _store_baseline(
        self, plan: PhotoPlan, arrival: Arrival, merged: Merged, old: Baseline | None, done: bool
    ) -> None:
        entry = plan.entry
        new = baselines.new_baseline(entry.path, merged.baseline, entry.frame, done, self._created)
        if old:
            new = replace(new, origin=old.id if old.exported else old.origin)
        place = self._file_of(arrival)
        alike = [old] if old else [one for one in plan.baselines if not one.exported]
        for known in alike:
            if baselines.has_same_labels(known, new):
                new = known
        if not (new.exported and any(baselines.is_at(place, one) for one in new.places)):
            self._changes[Baseline] += baselines.storing(new, place, plan.baselines)


def _next_position(shapes: Sequence[Shape]) -> int:
    return max((shape.position + 1 for shape in shapes), default=0)
