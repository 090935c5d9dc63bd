"""Categories of which nothing is known but a name, as `--find` adds them."""

from collections.abc import Sequence
from dataclasses import replace

from epviewer.priors.editing import MAX_CATEGORIES, add_missing_roots
from epviewer.priors.parameters import PriorParameters
from epviewer.records.labels import Category, label_key
from epviewer.util.errors import UserError

# An object of unknown size is about 12 cm each way, and nine in ten are from 4 to 40 cm.
UNKNOWN_SIZE = 0.12
UNKNOWN_SIZE_SPREAD = 0.4


def add_categories(priors: PriorParameters, names: Sequence[str]) -> PriorParameters:
    """The priors with a category for each name that has none yet, under a broad prior on size."""
    taken = set(names_by_key(priors))
    categories = list(priors.categories)
    for name in names:
        if not label_key(name):
            raise UserError(f"{name} is no name of a category to find")
        if label_key(name) not in taken:
            taken.add(label_key(name))
            categories.append(_category_of_unknown_size(name))
    if len(categories) == len(priors.categories):
        return priors
    if len(categories) > MAX_CATEGORIES:
        room = MAX_CATEGORIES - len(priors.categories)
        raise UserError(
            f"a pursuit has at most {MAX_CATEGORIES} categories, "
            f"so this model can find only {room} more at a time"
        )
    return add_missing_roots(replace(priors, categories=tuple(categories)))


def names_by_key(priors: PriorParameters) -> dict[str, str]:
    """From the `label_key` of each word for a category or the table to that one's own name."""
    return {label_key(word): words[0] for words in priors.vocabulary for word in words}


def synonym_notes(priors: PriorParameters, names: Sequence[str]) -> list[str]:
    """A note for each name that adds no category, because it is another word for one."""
    notes = []
    for name in names:
        known_name = names_by_key(priors).get(label_key(name), name)
        if label_key(known_name) != label_key(name):
            notes.append(f"{name} is found already, as {known_name}")
    return notes


def _category_of_unknown_size(name: str) -> Category:
    return Category(
        name=name,
        synonyms=(),
        length=UNKNOWN_SIZE,
        width=UNKNOWN_SIZE,
        height=UNKNOWN_SIZE,
        size_spread=UNKNOWN_SIZE_SPREAD,
        upright=False,
    )
