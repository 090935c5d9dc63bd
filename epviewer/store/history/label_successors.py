"""What has become of renamed, merged and deleted labels, for edits that still name them."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from epviewer.records.labels import Label, category_indices, label_key
from epviewer.records.project import CompleteLabel
from epviewer.store import schema
from epviewer.store.edits import Edit
from epviewer.store.history.renames import RenameMap, load_renames_since
from epviewer.store.project import Project


def find_successors(project: Project, old_names: Iterable[str], last_rename: int) -> dict[str, str]:
    """Of the labels that the project had at a rename of this number, the new names of any.

    A merged label is known by its name, which is now a synonym.
    """
    with project.database.transaction() as connection:
        renamed = load_renames_since(connection, last_rename).labels
        labels = project.labels()
    index_by_key = category_indices(labels)
    successors = {}
    for name in set(old_names).difference(label.name for label in labels):
        index = index_by_key.get(label_key(renamed.get(name, name)))
        if index is not None:
            successors[name] = labels[index].name
    return successors


def with_successors(edit: Edit, successors: dict[str, str]) -> Edit:
    """The edit, with each label's new name."""
    rename = RenameMap((schema.labels.name, old, new) for old, new in successors.items()).apply
    return replace(
        edit,
        changes=[change.map_records(rename) for change in edit.changes],
        prerequisites=tuple(map(rename, edit.prerequisites)),
    )


def without_deleted(edit: Edit, deleted_names: Collection[str]) -> Edit:
    """The edit, which brings a deleted label back for a shape, but not to mark it complete."""
    changes = [
        change
        for change in edit.changes
        if not (isinstance(change.record, CompleteLabel) and change.record.label in deleted_names)
    ]
    unneeded = set(deleted_names) - {getattr(change.after, "label", None) for change in changes}
    prerequisites = tuple(
        record
        for record in edit.prerequisites
        if not (isinstance(record, Label) and record.name in unneeded)
    )
    return replace(edit, changes=changes, prerequisites=prerequisites)
