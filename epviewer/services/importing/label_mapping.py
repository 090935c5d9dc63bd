"""Which of a project's labels each category of an imported source becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from epviewer.formats.labels.reading.conversion import source_categories
from epviewer.formats.labels.reading.listing import LabelListing
from epviewer.records.labels import Label, Shape, label_key, resolve_label, resolve_labels
from epviewer.services.importing.reading import IncomingPhoto
from epviewer.util.messages import Messages

MAX_COMPLETE_LABELS = 200  # nobody looks for more labels than this in every photo


class LabelMapping:
    """Each category joins the label of its name or synonym, or becomes a new label."""

    def __init__(self, labels: Sequence[Label], listing: LabelListing, messages: Messages) -> None:
        self._listing = listing
        resolved = resolve_labels(labels, listing.categories)
        resolved |= _resolve_renamed(labels, resolved, listing)
        self.name_by_category = {category: label.name for category, label in resolved.items()}
        self.listed_names = set(self.name_by_category.values())

        old_names = {label.name for label in labels}
        self.new_labels: dict[str, Label] = {}  # by name
        for category, label in resolved.items():
            if label.name not in old_names and label.name not in self.new_labels:
                self.new_labels[label.name] = replace(
                    label,
                    colour=listing.colours.get(category, label.colour),
                    attributes=listing.categories[category],
                )

        # A label's own name goes before another's synonym.
        self._name_by_key = {key: label.name for label in labels for key in label.keys}
        self._name_by_key |= {label_key(label.name): label.name for label in labels}

        if len(resolved) > MAX_COMPLETE_LABELS:
            message = "in all, so each is complete only in the photos that have it"
            messages.add_note("label", message, count=len(resolved))

    def names_of(self, shapes: Sequence[Shape]) -> list[str]:
        """The project's label for each of the source's shapes."""
        return [self.name_by_category[shape.label] for shape in shapes]

    def current_name(self, name: str) -> str:
        """A label's name today, though it may have been renamed or merged."""
        return self._name_by_key.get(label_key(name), name)

    def complete_labels(self, incoming_photo: IncomingPhoto) -> set[str]:
        """The labels of which the source has every object in this photo."""
        photo = incoming_photo.photo
        if len(self.name_by_category) > MAX_COMPLETE_LABELS:
            categories = {shape.label for shape in photo.shapes if not shape.draft}
            incomplete = {name for name in categories if name in photo.unlabelled}
        else:
            categories = set(source_categories(self._listing, incoming_photo.parsed))
            incomplete_keys = {label_key(name) for name in photo.unlabelled}
            incomplete = {name for name in categories if label_key(name) in incomplete_keys}
        labels = {self.name_by_category[name] for name in categories}
        return labels - {self.name_by_category[name] for name in incomplete}


def _resolve_renamed(
    labels: Sequence[Label], resolved: Mapping[str, Label], listing: LabelListing
) -> dict[str, Label]:
    """The labels of the new categories that an export's homographies know by another name.

    Such a category joins the label of that name, or else becomes one with it as a synonym.
    """
    known_as: dict[str, str] = {}
    for photo in listing.photos:
        known_as |= photo.extension.known_as
    listed_keys = set(map(label_key, resolved))
    renamed = {}
    for category, known_name in known_as.items():
        label = resolved.get(category)
        if label and label not in labels and label_key(known_name) not in listed_keys:
            existing = resolve_label(labels, [known_name])
            is_there = existing in labels
            renamed[category] = existing if is_there else replace(label, synonyms=(known_name,))
    return renamed
