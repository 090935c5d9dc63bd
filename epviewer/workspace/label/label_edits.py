"""Edits of the project's labels, and of what is said about a photo as a whole."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from epviewer.records.labels import Label, PlaneAnnotation, Shape, label_key, resolve_label
from epviewer.records.project import (
    CompleteLabel,
    LabelBaseline,
    PhotoEntry,
    PhotoSource,
    SavedRun,
    Sketch,
)
from epviewer.store.edits import RecordChange, additions_of, removals_of
from epviewer.util.errors import UserError
from epviewer.util.text import format_count
from epviewer.workspace.project.editor import ProjectEditor


def add_label(editor: ProjectEditor, name: str) -> None:
    """A label's own name chooses it. A synonym becomes a label of its own."""
    if not label_key(name):
        return
    label = resolve_label([replace(label, synonyms=()) for label in editor.labels], [name])
    changes = list[RecordChange]()
    if owner := find_label_named(editor, name):
        changes.append(RecordChange(owner, replace(owner, synonyms=_without(owner.synonyms, name))))
    if not (owner and owner.name == label.name):
        editor.commit_to_project(f"Add the label {label.name}", [*changes, *additions_of([label])])
    editor.current_label = label.name
    editor.notify_changed()


def find_label_named(editor: ProjectEditor, name: str, but: Label | None = None) -> Label | None:
    """The other label that goes by this name."""
    return next((x for x in editor.labels if x != but and label_key(name) in x.keys), None)


def rename_label(editor: ProjectEditor, label: Label, name: str) -> None:
    name = " ".join(name.split())
    if other := find_label_named(editor, name, label):
        editor.show_error(
            f"{name} already stands for the label {other.name}; merge the two instead"
        )
    elif label_key(name) and name != label.name:
        editor.current_label = name if editor.current_label == label.name else editor.current_label
        # The old name stays as a synonym, so that imports and the models still know the label.
        synonyms = _without((*label.synonyms, label.name), name)
        change = RecordChange(label, replace(label, name=name, synonyms=synonyms))
        editor.commit_to_project(f"Rename {label.name} to {name}", [change])


def merge_label(editor: ProjectEditor, label: Label, into: Label) -> None:
    """The old name becomes a synonym. In a photo that is not done, both must be complete."""
    with editor.catch_user_errors():
        shapes = editor.project.records(Shape, label=label.name)
        ours, theirs = (editor.project.records(CompleteLabel, label=x.name) for x in (label, into))
        one, other = ({mark.photo for mark in marks} for marks in (ours, theirs))
        done = {entry.path for entry in editor.project.records(PhotoEntry, done=True)}
        kept = one & other | (one | other) & done
        synonyms = (*into.synonyms, label.name, *label.synonyms)
        changes = (
            *(RecordChange(shape, replace(shape, label=into.name)) for shape in shapes),
            *removals_of([*ours, *(mark for mark in theirs if mark.photo not in kept)]),
            *additions_of(CompleteLabel(photo, into.name) for photo in sorted(kept - other)),
            RecordChange(label, None),
            RecordChange(into, replace(into, synonyms=synonyms)),
        )
        editor.commit_to_project(f"Merge {label.name} into {into.name}", changes)


def delete_label(editor: ProjectEditor, label: Label) -> None:
    with editor.catch_user_errors():
        if shapes := editor.project.records(Shape, label=label.name):
            raise UserError(
                f"{label.name} is the label of {format_count(len(shapes), 'shape')}; "
                "merge it into another label instead"
            )
        marks = editor.project.records(CompleteLabel, label=label.name)
        editor.commit_to_project(f"Delete the label {label.name}", removals_of([*marks, label]))


def set_colour(editor: ProjectEditor, label: Label, colour: str) -> None:
    editor.commit_to_project(
        f"Recolour {label.name}", [RecordChange(label, replace(label, colour=colour))]
    )


def set_synonyms(editor: ProjectEditor, label: Label, names: Sequence[str]) -> None:
    synonyms = tuple(" ".join(name.split()) for name in names if label_key(name))
    for name in synonyms:
        if other := find_label_named(editor, name, label):
            editor.show_error(f"{name} already stands for the label {other.name}")
            return
    change = RecordChange(label, replace(label, synonyms=synonyms))
    editor.commit_to_project(f"Set the synonyms of {label.name}", [change])


def move_to_top(editor: ProjectEditor, label: Label) -> None:
    """Which gives it the key 1."""
    change = RecordChange(label, replace(label, position=editor.labels[0].position - 1))
    editor.commit_to_project(f"Move {label.name} to the top", [change])


def set_done(editor: ProjectEditor, done: bool) -> None:
    """Done means that every label is complete in the photo, as its file is now."""
    if (entry := _entry(editor)) and editor.loaded_photo:
        file = editor.loaded_photo.entry
        accepted = entry.relinked_to(file) if done and entry.hash != file.hash else entry
        complete = editor.photo_labels.complete
        names = {label.name for label in editor.labels} - complete if done else complete
        marks = (additions_of if done else removals_of)(
            CompleteLabel(entry.path, name) for name in sorted(names)
        )
        title = "Mark as done" if done else "Mark as not done"
        editor.commit(title, [RecordChange(entry, replace(accepted, done=done)), *marks])


def set_complete(editor: ProjectEditor, label: str, complete: bool) -> None:
    if (entry := _entry(editor)) and complete != (label in editor.photo_labels.complete):
        changes = [*(additions_of if complete else removals_of)([CompleteLabel(entry.path, label)])]
        changes.append(RecordChange(entry, replace(entry, done=entry.done and complete)))
        editor.commit(f"Mark {label} as {'complete' if complete else 'incomplete'}", changes)


def set_split(editor: ProjectEditor, split: str) -> None:
    if entry := _entry(editor):
        editor.commit("Set the split", [RecordChange(entry, replace(entry, split=split.strip()))])


def forget_photo(editor: ProjectEditor) -> None:
    """Remove all that is stored about the photo in hand. Its file is not touched."""
    with editor.catch_user_errors():
        kinds: Any = Shape, CompleteLabel, PlaneAnnotation, Sketch, SavedRun, LabelBaseline
        records = [
            r for kind in kinds for r in editor.project.records(kind, photo=editor.photo_name)
        ]
        for kind in (PhotoEntry, PhotoSource):
            records += editor.project.records(kind, path=editor.photo_name)
        editor.commit_to_project(f"Forget {editor.photo_name}", removals_of(records))
        editor.rescan()


def _without(names: Sequence[str], name: str) -> tuple[str, ...]:
    return tuple(other for other in names if label_key(other) != label_key(name))


def _entry(editor: ProjectEditor) -> PhotoEntry | None:
    return (editor.photo_labels.entry or editor.loaded_photo.entry) if editor.loaded_photo else None
