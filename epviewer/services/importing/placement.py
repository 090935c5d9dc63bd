"""Giving each imported photo its place in the project, with both sides' labels in one frame."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any
from uuid import uuid4

from epviewer.formats.common.label_formats import LabelFormat
from epviewer.records.labels import (
    EXTENSION_KEY,
    LabelledPhoto,
    PlaneAnnotation,
    Shape,
    get_extension,
)
from epviewer.records.project import CompleteLabel, PhotoEntry
from epviewer.services.baselines import baselines_by_photo
from epviewer.services.importing.context import ImportContext, PhotoImportPlan, PlacedPhoto
from epviewer.services.importing.photo_matching import PhotoMatcher
from epviewer.services.importing.reading import IncomingPhoto, SizeMismatchError
from epviewer.services.importing.shape_ids import compute_digests, stored_digest
from epviewer.services.importing.shape_matching import ShapeMatcher, any_label, same_label
from epviewer.store.edits import RecordChange
from epviewer.util.errors import UserError

ID_SUFFIX_LENGTH = 12  # random digits after the digest in a shape's id


class PhotoPlacer:
    """Begins a plan for each of the project's photos that a source has labels for."""

    def __init__(self, context: ImportContext) -> None:
        self.plans: dict[str, PhotoImportPlan] = {}  # by the photo's name in the project now
        self.resized_count = 0  # photos that were skipped, and that `rescale` would take
        self._context = context
        self._rescale = context.incoming.request.rescale

        project = context.project
        self._entries = {entry.path: entry for entry in project.records(PhotoEntry)}
        self._planes = {plane.photo: plane for plane in project.records(PlaneAnnotation)}
        self._baselines = baselines_by_photo(project)
        self._stored_shapes = cache(lambda name: project.records(Shape, photo=name))
        self._complete_labels: dict[str, set[str]] = defaultdict(set)
        for record in project.records(CompleteLabel):
            self._complete_labels[record.photo].add(record.label)

    def place_all(self) -> list[PlacedPhoto]:
        """The source's photos, but for those whose labels fit no photo, which become problems."""
        context = self._context
        incoming_photos = context.incoming.photos
        paths = [context.file_name(incoming.photo.path) for incoming in incoming_photos]
        matcher = PhotoMatcher(
            self._entries, self._baselines, self._shares_shapes, context.label_file_name
        )
        names = matcher.match_paths(incoming_photos, paths)
        placed = []
        for incoming, path, name in zip(incoming_photos, paths, names, strict=True):
            try:
                placed.append(self._place(incoming, replace(incoming.entry, path=path), name))
            except UserError as error:
                context.messages.problems.append(str(error))
                if isinstance(error, SizeMismatchError) and error.is_resized:
                    self.resized_count += 1
        return placed

    def _shares_shapes(self, entry: PhotoEntry, shapes: Sequence[Shape], given_name: str) -> bool:
        """Whether a photo of the project has any of these shapes, or neither side has one."""
        ours = self._stored_shapes(entry.path)
        if not ours or not shapes:
            return not ours and not shapes
        labels = self._context.labels.names_of(shapes)
        theirs = [replace(shape, label=label) for shape, label in zip(shapes, labels, strict=True)]
        matcher = ShapeMatcher(ours, theirs, entry.frame)
        our_digests = [stored_digest(shape) for shape in ours]
        matcher.match_by_key(our_digests, self._digests(shapes, given_name))
        was_exported = any(baseline.exported for baseline in self._baselines[entry.path])
        matcher.match_by_geometry(any_label if was_exported else same_label)
        return bool(matcher.pairs)

    def _digests(self, shapes: Sequence[Shape], given_name: str) -> list[str]:
        return compute_digests(shapes, self._context.labels.names_of(shapes), given_name)

    def _place(self, incoming: IncomingPhoto, file_entry: PhotoEntry, name: str) -> PlacedPhoto:
        """`file_entry` describes the source's photo, and `name` is the project's match for it."""
        plan = self.plans.get(name) or self._begin_plan(name, file_entry)
        was_unseen = not plan.entry.hash
        is_resized = name == file_entry.path and plan.entry.frame != file_entry.frame
        if file_entry.hash and (was_unseen or is_resized):
            self._relink_to_file(plan, file_entry)
        photo = self._in_project_frame(incoming.photo, plan.entry, file_entry, name)
        self.plans[name] = plan
        self._merge_attributes(plan, incoming)
        shapes = self._shapes_to_store(plan, incoming, photo)
        return PlacedPhoto(name=name, plan=plan, incoming=incoming, photo=photo, shapes=shapes)

    def _begin_plan(self, name: str, file_entry: PhotoEntry) -> PhotoImportPlan:
        old_entry = self._entries.get(name)
        return PhotoImportPlan(
            old_entry=old_entry,
            entry=old_entry or file_entry,
            shapes=list(self._stored_shapes(name)) if old_entry else [],
            plane=self._planes.get(name),
            complete_labels=self._complete_labels[name],
            baselines=self._baselines[name],
        )

    def _relink_to_file(self, plan: PhotoImportPlan, file_entry: PhotoEntry) -> None:
        """Move the project's labels to a photo that is found at last, or that was resized."""
        reframing = plan.entry.reframing_to(file_entry, self._rescale)
        if not reframing or (plan.entry.hash and not self._rescale):
            return
        plan.entry = plan.entry.relinked_to(file_entry)
        # A new path reaches the photo's other records by itself, before these changes do.
        plan.shapes = [replace(shape, photo=file_entry.path) for shape in plan.shapes]
        plan.baselines = [replace(baseline, photo=file_entry.path) for baseline in plan.baselines]
        if plan.plane:
            plan.plane = replace(plan.plane, photo=file_entry.path)
        if not reframing.moves_points:
            return
        moved_shapes = [reframing.apply_to_shape(shape) for shape in plan.shapes]
        self._context.add_changes(map(RecordChange, plan.shapes, moved_shapes))
        plan.shapes = moved_shapes
        if plan.plane:
            moved_plane = reframing.apply_to_plane(plan.plane)
            self._context.add_changes([RecordChange(plan.plane, moved_plane)])
            plan.plane = moved_plane

    def _in_project_frame(
        self, photo: LabelledPhoto, entry: PhotoEntry, file_entry: PhotoEntry, name: str
    ) -> LabelledPhoto:
        """The source's labels in the frame of `entry`. Raises SizeMismatchError if none fits."""
        if entry.frame == photo.frame:
            return photo
        if file_entry.hash and name == file_entry.path:  # the labelled file itself has changed
            raise SizeMismatchError(photo.path, file_entry, entry.frame)
        may_reframe = photo.extension.get("unsized") or self._rescale
        reframed = entry.reframe_labels(photo, self._rescale) if may_reframe else None
        if not reframed:
            raise SizeMismatchError(self._context.project.absolute_path(name), entry, photo.frame)
        return reframed

    def _merge_attributes(self, plan: PhotoImportPlan, incoming: IncomingPhoto) -> None:
        """Add the source's attributes and origin to the photo's entry, whose own values stay."""
        origin = {key: value for key, value in self._origin(plan, incoming).items() if value}
        extension = {**origin, **get_extension(plan.entry.attributes)}
        attributes = {**incoming.photo.attributes, **plan.entry.attributes}
        if extension:
            attributes[EXTENSION_KEY] = extension
        else:
            attributes.pop(EXTENSION_KEY, None)
        plan.entry = replace(plan.entry, attributes=attributes)

    def _origin(self, plan: PhotoImportPlan, incoming: IncomingPhoto) -> dict[str, Any]:
        """Where to look later: for the photo if it is absent, and for the meaning of COCO's ids."""
        context = self._context
        unpacker = context.incoming.unpacker
        origin = {}
        if not plan.old_entry:
            origin["unsized"] = incoming.photo.extension.get("unsized")
            stated_hash = incoming.photo.extension.get("hash")
            if stated_hash != plan.entry.hash:
                origin["origin"] = stated_hash  # of the photo of which this one is a copy
        is_coco = LabelFormat.COCO in context.listing.formats and incoming.parsed.is_exhaustive
        if is_coco and not unpacker.is_in_archive(incoming.parsed.label_file):
            origin["ids"] = context.file_name(incoming.parsed.label_file)
        if not plan.entry.hash:
            root = unpacker.source_path(context.listing.root)
            is_archive = root != context.listing.root
            origin["near"] = context.folder_name(root.parent if is_archive else root)
            origin["name"] = incoming.location.relative_name
        return origin

    def _shapes_to_store(
        self, plan: PhotoImportPlan, incoming: IncomingPhoto, photo: LabelledPhoto
    ) -> list[Shape]:
        """The source's shapes with the labels, ids and positions that they get if they are new."""
        digests = self._digests(photo.shapes, incoming.parsed.name)
        if plan.shapes and incoming.as_read.frame != photo.frame:
            # They may have come in, and been edited, before the photo's frame was known.
            stored_digests = {stored_digest(shape) for shape in plan.shapes}
            for index, digest in enumerate(
                self._digests(incoming.as_read.shapes, incoming.parsed.name)
            ):
                if digest in stored_digests:
                    digests[index] = digest
        suffix = uuid4().hex[:ID_SUFFIX_LENGTH]
        labels = self._context.labels.names_of(photo.shapes)
        first_position = plan.next_position
        return [
            replace(
                shape,
                label=labels[index],
                locked=False,
                hidden=False,
                id=digests[index] + suffix,
                photo=plan.entry.path,
                position=first_position + index,
            )
            for index, shape in enumerate(photo.shapes)
        ]
