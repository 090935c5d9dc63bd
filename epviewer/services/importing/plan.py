"""Working out all that an import changes in a project."""

import copy
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from uuid import uuid4

from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.labels.reading.conversion import source_categories
from epviewer.records.labels import (
    EXTENSION_KEY,
    Label,
    LabelledPhoto,
    PlaneAnnotation,
    Shape,
    get_extension,
    label_key,
    resolve_labels,
)
from epviewer.records.project import CompleteLabel, LabelBaseline, PhotoEntry
from epviewer.records.splits import is_held_out, split_role, strictest_split
from epviewer.services import baselines
from epviewer.services.importing.baseline_matching import (
    BaselineCandidate,
    BaselineQuery,
    choose_baselines,
)
from epviewer.services.importing.photo_matching import PhotoMatcher
from epviewer.services.importing.reading import IncomingLabels, IncomingPhoto, SizeMismatchError
from epviewer.services.importing.shape_ids import compute_digests, stored_digest
from epviewer.services.importing.shape_matching import ShapeMatcher, any_label, same_label
from epviewer.services.importing.shape_merging import (
    MergeBase,
    MergeEffect,
    ShapeMergeResult,
    merge_old_export,
    merge_shapes,
)
from epviewer.store.edits import RecordChange, additions_of
from epviewer.store.project import Project
from epviewer.util.errors import UserError

MAX_COMPLETE_LABELS = 200  # nobody looks for more labels than this in every photo
ID_SUFFIX_LENGTH = 12  # after the digest in a shape's id


@dataclass
class PhotoImportPlan:
    """One photo of the project, as the import leaves it."""

    old_entry: PhotoEntry | None
    entry: PhotoEntry
    shapes: list[Shape]
    plane: PlaneAnnotation | None
    complete_labels: set[str]
    baselines: list[LabelBaseline]
    effects: dict[MergeEffect, Counter[str]] = field(default_factory=dict)
    has_new_plane: bool = False


@dataclass(frozen=True)
class _Placed:
    """An arrival whose photo is known, with its shapes as the project would store them."""

    key: str
    arrival: IncomingPhoto
    photo: LabelledPhoto  # in the frame of the project's photo
    shapes: list[Shape]


class ImportPlan:
    """Photos go by the path that they have in the project now, though the import may change it."""

    def __init__(self, project: Project, incoming: IncomingLabels) -> None:
        self.photos: dict[str, PhotoImportPlan] = {}
        self.messages = copy.deepcopy(incoming.listing.messages)
        self.resized_count = incoming.resized_count
        self.project = project
        self._incoming = incoming
        self._listing = incoming.listing
        self._rescale = incoming.request.rescale
        self._folder_name = cache(project.relative_name)
        self._created = baselines.current_timestamp()

        self._entries = {entry.path: entry for entry in project.records(PhotoEntry)}
        self._planes = {plane.photo: plane for plane in project.records(PlaneAnnotation)}
        self._baselines = baselines.baselines_by_photo(project)
        self._stored_shapes = cache(lambda path: project.records(Shape, photo=path))
        self._complete = defaultdict[str, set[str]](set)
        for mark in project.records(CompleteLabel):
            self._complete[mark.photo].add(mark.label)
        self._meet_labels(project.labels())

        # By the kind of record, since the project writes each run of one kind at once.
        self._changes = {
            kind: list[RecordChange]()
            for kind in (Shape, CompleteLabel, PlaneAnnotation, LabelBaseline)
        }
        placed = self._place_arrivals()
        arrival_counts = Counter(one.key for one in placed)
        # Two files for one photo may each hold a part of its labels, so neither is a new version.
        sole = {one.key: one for one in placed if arrival_counts[one.key] == 1}
        bases = choose_baselines(
            {key: self._returning(one) for key, one in sole.items()},
            has_no_ids=LabelFormat.YOLO in self._listing.formats,
        )
        for one in placed:
            self._take(one, bases.get(one.key), is_sole=one.key in sole)

    @property
    def changes(self) -> list[RecordChange]:
        entries = [RecordChange(photo.old_entry, photo.entry) for photo in self.photos.values()]
        return [
            *additions_of(self.new_labels),
            *(change for change in entries if change.before != change.after),
            *(change for changes in self._changes.values() for change in changes),
        ]

    @property
    def unpacked_photos(self) -> list[Path]:
        """Those that the project will use, and that are not in their places yet."""
        files = (self.project.absolute_path(photo.entry.path) for photo in self.photos.values())
        return [file for file in files if self._incoming.unpacker.is_pending(file)]

    def _meet_labels(self, labels: list[Label]) -> None:
        """Each category joins the label of its name, or becomes a new one."""
        found = resolve_labels(labels, self._listing.categories)
        old_names = {label.name for label in labels}
        new: dict[str, Label] = {}
        for category, label in found.items():
            if label.name not in old_names and label.name not in new:
                new[label.name] = replace(
                    label,
                    colour=self._listing.colours.get(category, label.colour),
                    attributes=self._listing.categories[category],
                )
        if len(found) > MAX_COMPLETE_LABELS:
            words = "in all, so each is complete only in the photos that have it"
            self.messages.add_note("label", words, count=len(found))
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
        arrivals = self._incoming.photos
        paths = [self._path_of(arrival.photo.path) for arrival in arrivals]
        matcher = PhotoMatcher(self._entries, self._baselines, self._shares_shapes, self._file_of)
        placed = []
        for arrival, path, key in zip(
            arrivals, paths, matcher.match_paths(arrivals, paths), strict=True
        ):
            try:
                placed.append(self._place(arrival, replace(arrival.entry, path=path), key))
            except UserError as error:
                self.messages.problems.append(str(error))
                self.resized_count += isinstance(error, SizeMismatchError) and error.is_resized
        return placed

    def _path_of(self, file: Path) -> str:
        folder = self._folder_name(file.parent)
        return file.name if folder == "." else f"{folder}/{file.name}"

    def _shares_shapes(self, entry: PhotoEntry, shapes: Sequence[Shape], name: str) -> bool:
        ours = self._stored_shapes(entry.path)
        if not (ours and shapes):
            return not (ours or shapes)
        theirs = [replace(shape, label=self._label_of[shape.label]) for shape in shapes]
        pairing = ShapeMatcher(ours, theirs, entry.frame)
        pairing.match_by_key([*map(stored_digest, ours)], self._digests(shapes, name))
        was_exported = any(baseline.exported for baseline in self._baselines[entry.path])
        pairing.match_by_geometry(any_label if was_exported else same_label)
        return bool(pairing.pairs)

    def _digests(self, shapes: Sequence[Shape], name: str) -> list[str]:
        return compute_digests(shapes, [self._label_of[shape.label] for shape in shapes], name)

    def _place(self, arrival: IncomingPhoto, seen: PhotoEntry, key: str) -> _Placed:
        """Brings the file's labels and the project's into one frame."""
        plan = self.photos.get(key) or self._plan_for(key, seen)
        is_unseen = not plan.entry.hash
        is_resized = key == seen.path and plan.entry.frame != seen.frame
        if seen.hash and (is_unseen or is_resized):
            self._follow_file(plan, seen)
        photo = arrival.photo
        if plan.entry.frame != photo.frame:
            is_own_file = seen.hash and key == seen.path
            may_fit = not is_own_file and (photo.extension.get("unsized") or self._rescale)
            fitted = plan.entry.reframe_labels(photo, self._rescale) if may_fit else None
            if not fitted and is_own_file:
                raise SizeMismatchError(photo.path, seen, plan.entry.frame)
            if not fitted:
                raise SizeMismatchError(self.project.absolute_path(key), plan.entry, photo.frame)
            photo = fitted
        self.photos[key] = plan
        self._note_origin(plan, arrival)
        return _Placed(key, arrival, photo, self._as_stored(plan, arrival, photo))

    def _plan_for(self, key: str, seen: PhotoEntry) -> PhotoImportPlan:
        before = self._entries.get(key)
        return PhotoImportPlan(
            old_entry=before,
            entry=before or seen,
            shapes=list(self._stored_shapes(key)) if before else [],
            plane=self._planes.get(key),
            complete_labels=self._complete[key],
            baselines=self._baselines[key],
        )

    def _follow_file(self, plan: PhotoImportPlan, seen: PhotoEntry) -> None:
        """The project's labels move to a photo that is found at last, or that was resized."""
        change = plan.entry.reframing_to(seen, self._rescale)
        if not change or (plan.entry.hash and not self._rescale):
            return
        plan.entry = plan.entry.relinked_to(seen)
        # A new path reaches the photo's other records by itself, before these changes do.
        plan.shapes = [replace(shape, photo=seen.path) for shape in plan.shapes]
        plan.baselines = [replace(one, photo=seen.path) for one in plan.baselines]
        plan.plane = plan.plane and replace(plan.plane, photo=seen.path)
        if change.moves_points:
            moved = [change.apply_to_shape(shape) for shape in plan.shapes]
            self._changes[Shape] += map(RecordChange, plan.shapes, moved)
            plan.shapes = moved
        if change.moves_points and plan.plane:
            moved_plane = change.apply_to_plane(plan.plane)
            self._changes[PlaneAnnotation].append(RecordChange(plan.plane, moved_plane))
            plan.plane = moved_plane

    def _note_origin(self, plan: PhotoImportPlan, arrival: IncomingPhoto) -> None:
        """Where to look later: for the photo if it is absent, and for the meaning of COCO's ids."""
        entry = plan.entry
        staging = self._incoming.unpacker
        own = {}
        if not plan.old_entry:
            own["unsized"] = arrival.photo.extension.get("unsized")
            if (origin := arrival.photo.extension.get("hash")) != entry.hash:
                own["origin"] = origin  # the hash of the photo of which this one is a copy
        is_coco = LabelFormat.COCO in self._listing.formats and arrival.parsed.is_exhaustive
        if is_coco and not staging.is_in_archive(arrival.parsed.label_file):
            own["ids"] = self._path_of(arrival.parsed.label_file)
        if not entry.hash:
            root = staging.source_path(self._listing.root)
            own["near"] = self._folder_name(root if root == self._listing.root else root.parent)
            own["name"] = arrival.location.relative_name
        own = {name: value for name, value in own.items() if value} | {
            **get_extension(entry.attributes)
        }
        attributes = {**arrival.photo.attributes, **entry.attributes, EXTENSION_KEY: own}
        if not own:
            del attributes[EXTENSION_KEY]
        plan.entry = replace(entry, attributes=attributes)

    def _as_stored(
        self, plan: PhotoImportPlan, arrival: IncomingPhoto, photo: LabelledPhoto
    ) -> list[Shape]:
        name = arrival.parsed.name
        digests = self._digests(photo.shapes, name)
        if plan.shapes and arrival.as_read.frame != photo.frame:
            # They may have come in, and been edited, before the photo's frame was known.
            known = set(map(stored_digest, plan.shapes))
            unframed = self._digests(arrival.as_read.shapes, name)
            digests = [
                old if old in known else new for old, new in zip(unframed, digests, strict=True)
            ]
        noise = uuid4().hex[:ID_SUFFIX_LENGTH]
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

    def _returning(self, placed: _Placed) -> BaselineQuery:
        plan = self.photos[placed.key]
        listed = placed.arrival.parsed
        # A detector's results and a table of homographies are no version of anything.
        is_version = listed.is_exhaustive or listed.extension.baseline
        candidates = [
            BaselineCandidate(baseline, placed.shapes, self._label_now)
            for baseline in plan.baselines
            if is_version and baseline.frame == plan.entry.frame
        ]
        maker = f"import:{listed.label_file.name}"
        return BaselineQuery(
            shapes=placed.shapes,
            file=self._file_of(placed.arrival),
            stated_id=listed.extension.baseline,
            candidates=candidates,
            ids_from_same_file_name=frozenset(
                shape.id for shape in plan.shapes if shape.maker == maker
            ),
        )

    def _file_of(self, arrival: IncomingPhoto) -> str:
        return self._path_of(self._incoming.unpacker.source_path(arrival.parsed.label_file))

    def _take(self, placed: _Placed, base: BaselineCandidate | None, is_sole: bool) -> None:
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
        if is_sole and (base or placed.arrival.parsed.is_exhaustive):
            self._store_baseline(plan, placed.arrival, merged, baseline, is_done)

    def _merge(
        self,
        plan: PhotoImportPlan,
        arrival: IncomingPhoto,
        shapes: list[Shape],
        base: BaselineCandidate | None,
    ) -> ShapeMergeResult:
        frame = plan.entry.frame
        listed = arrival.parsed
        if base:
            return merge_shapes(plan.shapes, shapes, self._common(arrival, base), frame)
        is_labelled = any(not shape.draft for shape in plan.shapes)
        if is_labelled and listed.is_epviewer_export and not listed.extension.baseline:
            return merge_old_export(plan.shapes, shapes, frame)
        merged = merge_shapes(plan.shapes, shapes, None, frame)
        if is_labelled and listed.is_exhaustive and MergeEffect.ADDED in merged.effects:
            words = "whose labels are no later version of an export, so they only add to yours"
            self.messages.add_note("photo", words, plan.entry.path)
        return merged

    def _common(self, arrival: IncomingPhoto, base: BaselineCandidate) -> MergeBase:
        listed = arrival.parsed
        is_whole = listed.is_exhaustive and not listed.skipped_labels
        # With no id, a file that lists its classes may be a selection of them.
        is_selection = self._listing.declares_categories and not listed.extension.baseline
        looked_for = None
        if listed.complete_labels is not None:
            looked_for = {self._label_of.get(category) for category in listed.complete_labels}

        def may_remove(shape: Shape) -> bool:
            if not is_whole or (is_selection and shape.label not in self._listed_labels):
                return False
            if looked_for is not None and shape.label not in looked_for:
                return False
            frame = base.baseline.frame
            return all(
                baselines.format_can_hold(form, shape, frame) for form in self._listing.formats
            )

        return MergeBase(base.shapes, may_remove, keeps_attributes=bool(listed.extension.baseline))

    def _take_progress(
        self, plan: PhotoImportPlan, placed: _Placed, baseline: LabelBaseline | None
    ) -> bool:
        """Marks the photo as done and its labels as complete. Returns whether the file is done."""
        is_done = placed.photo.done
        labels = self._complete_labels(placed.arrival)
        says_so = placed.arrival.parsed.extension.done
        if baseline and baseline.is_from_our_export and not (says_so and not baseline.done):
            # A trip through another tool finishes nothing.
            is_done = baseline.done
            labels = labels & self._new_names if is_done and plan.entry.done else set()
        elif baseline and baseline.done and not plan.entry.done:
            labels = set()  # it has been reopened here
        else:
            plan.entry = replace(plan.entry, done=plan.entry.done or is_done)
        new = sorted(labels - plan.complete_labels)
        self._changes[CompleteLabel] += additions_of(
            CompleteLabel(plan.entry.path, label) for label in new
        )
        plan.complete_labels.update(new)
        return is_done

    def _complete_labels(self, arrival: IncomingPhoto) -> set[str]:
        photo = arrival.photo
        categories = source_categories(self._listing, arrival.parsed)
        if len(self._label_of) > MAX_COMPLETE_LABELS:
            categories = [shape.label for shape in photo.shapes if not shape.draft]
            still_open = {name for name in categories if name in photo.unlabelled}
        else:
            open_keys = set(map(label_key, photo.unlabelled))
            still_open = {name for name in categories if label_key(name) in open_keys}
        labels = {self._label_of[name] for name in categories}
        return labels - {self._label_of[name] for name in still_open}

    def _take_split(
        self, plan: PhotoImportPlan, photo: LabelledPhoto, baseline: LabelBaseline | None
    ) -> None:
        """Where the two disagree, a photo that either side holds out stays held out."""
        ours = plan.entry.split
        theirs = photo.split
        if not theirs or (split_role(ours) or ours) == (split_role(theirs) or theirs):
            return
        if not ours and baseline and baseline.is_from_our_export and not is_held_out(theirs):
            return  # an export has to put a photo with no split somewhere
        if not ours or is_held_out(theirs):
            plan.entry = replace(plan.entry, split=strictest_split([ours, theirs]))
        if ours:
            words = f"in {ours} here and in {theirs} there, now in {plan.entry.split}"
            self.messages.add_note("photo", words, plan.entry.path)

    def _take_plane(self, plan: PhotoImportPlan, photo: LabelledPhoto) -> None:
        if not photo.plane:
            return
        theirs = replace(photo.plane, photo=plan.entry.path)
        if not plan.plane:
            plan.plane = theirs
            plan.has_new_plane = True
            self._changes[PlaneAnnotation].append(RecordChange(None, theirs))
        elif plan.plane != theirs:
            words = "with another homography in the project, which stays"
            self.messages.add_note("photo", words, plan.entry.path)

    def _store_baseline(
        self,
        plan: PhotoImportPlan,
        arrival: IncomingPhoto,
        merged: ShapeMergeResult,
        old: LabelBaseline | None,
        done: bool,
    ) -> None:
        entry = plan.entry
        new = baselines.new_baseline(
            entry.path, merged.baseline_shapes, entry.frame, done, self._created
        )
        if old:
            new = replace(new, origin=old.id if old.exported else old.origin)
        place = self._file_of(arrival)
        alike = [old] if old else [one for one in plan.baselines if not one.exported]
        for known in alike:
            if baselines.has_same_labels(known, new):
                new = known
        if not (new.exported and any(baselines.is_within(place, one) for one in new.places)):
            self._changes[LabelBaseline] += baselines.changes_to_store(new, place, plan.baselines)


def _next_position(shapes: Sequence[Shape]) -> int:
    return max((shape.position + 1 for shape in shapes), default=0)
