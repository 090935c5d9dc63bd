"""Edits of the project's labels, and of what is said about a photo as a whole."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label, Plane, Shape, label_for, label_key
from epviewer.scene.records import Baseline, Complete, PhotoEntry, SavedRun, Sketch, Source
from epviewer.scene.words import counted
from epviewer.store.edits import Change, added, removed
from epviewer.workspace.bench import Workbench


def add_label(bench: Workbench, name: str) -> None:
    """A label's own name chooses it. A synonym becomes a label of its own."""
    if not label_key(name):
        return
    label = label_for([replace(label, synonyms=()) for label in bench.labels], [name])
    changes = list[Change]()
    if owner := owner_of(bench, name):
        changes.append(Change(owner, replace(owner, synonyms=_without(owner.synonyms, name))))
    if not (owner and owner.name == label.name):
        bench.commit_to_project(f"Add the label {label.name}", [*changes, *added([label])])
    bench.label = label.name
    bench.changed()


def owner_of(bench: Workbench, name: str, but: Label | None = None) -> Label | None:
    """The other label that goes by this name."""
    return next((x for x in bench.labels if x != but and label_key(name) in x.keys), None)


def rename_label(bench: Workbench, label: Label, name: str) -> None:
    name = " ".join(name.split())
    if other := owner_of(bench, name, label):
        bench.fail(f"{name} already stands for the label {other.name}; merge the two instead")
    elif label_key(name) and name != label.name:
        bench.label = name if bench.label == label.name else bench.label
        # The old name stays as a synonym, so that imports and the models still know the label.
        synonyms = _without((*label.synonyms, label.name), name)
        change = Change(label, replace(label, name=name, synonyms=synonyms))
        bench.commit_to_project(f"Rename {label.name} to {name}", [change])


def merge_label(bench: Workbench, label: Label, into: Label) -> None:
    """The old name becomes a synonym. In a photo that is not done, both must be complete."""
    with bench.guarded():
        shapes = bench.project.records(Shape, label=label.name)
        ours, theirs = (bench.project.records(Complete, label=x.name) for x in (label, into))
        one, other = ({mark.photo for mark in marks} for marks in (ours, theirs))
        done = {entry.path for entry in bench.project.records(PhotoEntry, done=True)}
        kept = one & other | (one | other) & done
        synonyms = (*into.synonyms, label.name, *label.synonyms)
        changes = (
            *(Change(shape, replace(shape, label=into.name)) for shape in shapes),
            *removed([*ours, *(mark for mark in theirs if mark.photo not in kept)]),
            *added(Complete(photo, into.name) for photo in sorted(kept - other)),
            Change(label, None),
            Change(into, replace(into, synonyms=synonyms)),
        )
        bench.commit_to_project(f"Merge {label.name} into {into.name}", changes)


def delete_label(bench: Workbench, label: Label) -> None:
    with bench.guarded():
        if shapes := bench.project.records(Shape, label=label.name):
            raise UserError(
                f"{label.name} is the label of {counted(len(shapes), 'shape')}; "
                "merge it into another label instead"
            )
        marks = bench.project.records(Complete, label=label.name)
        bench.commit_to_project(f"Delete the label {label.name}", removed([*marks, label]))


def set_colour(bench: Workbench, label: Label, colour: str) -> None:
    bench.commit_to_project(
        f"Recolour {label.name}", [Change(label, replace(label, colour=colour))]
    )


def set_synonyms(bench: Workbench, label: Label, names: Sequence[str]) -> None:
    synonyms = tuple(" ".join(name.split()) for name in names if label_key(name))
    for name in synonyms:
        if other := owner_of(bench, name, label):
            bench.fail(f"{name} already stands for the label {other.name}")
            return
    change = Change(label, replace(label, synonyms=synonyms))
    bench.commit_to_project(f"Set the synonyms of {label.name}", [change])


def move_to_top(bench: Workbench, label: Label) -> None:
    """Which gives it the key 1."""
    change = Change(label, replace(label, position=bench.labels[0].position - 1))
    bench.commit_to_project(f"Move {label.name} to the top", [change])


def set_done(bench: Workbench, done: bool) -> None:
    """Done means that every label is complete in the photo, as its file is now."""
    if (entry := _entry(bench)) and bench.picture:
        file = bench.picture.entry
        accepted = entry.found_as(file) if done and entry.hash != file.hash else entry
        complete = bench.sheet.complete
        names = {label.name for label in bench.labels} - complete if done else complete
        marks = (added if done else removed)(Complete(entry.path, name) for name in sorted(names))
        title = "Mark as done" if done else "Mark as not done"
        bench.commit(title, [Change(entry, replace(accepted, done=done)), *marks])


def set_complete(bench: Workbench, label: str, complete: bool) -> None:
    if (entry := _entry(bench)) and complete != (label in bench.sheet.complete):
        changes = [*(added if complete else removed)([Complete(entry.path, label)])]
        changes.append(Change(entry, replace(entry, done=entry.done and complete)))
        bench.commit(f"Mark {label} as {'complete' if complete else 'incomplete'}", changes)


def set_split(bench: Workbench, split: str) -> None:
    if entry := _entry(bench):
        bench.commit("Set the split", [Change(entry, replace(entry, split=split.strip()))])


def forget_photo(bench: Workbench) -> None:
    """Remove all that is stored about the photo in hand. Its file is not touched."""
    with bench.guarded():
        kinds: Any = Shape, Complete, Plane, Sketch, SavedRun, Baseline
        records = [r for kind in kinds for r in bench.project.records(kind, photo=bench.name)]
        for kind in (PhotoEntry, Source):
            records += bench.project.records(kind, path=bench.name)
        bench.commit_to_project(f"Forget {bench.name}", removed(records))
        bench.rescan()


def _without(names: Sequence[str], name: str) -> tuple[str, ...]:
    return tuple(other for other in names if label_key(other) != label_key(name))


def _entry(bench: Workbench) -> PhotoEntry | None:
    return (bench.sheet.entry or bench.picture.entry) if bench.picture else None
