"""The networks and further categories that the user has chosen for a window."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from epviewer.pursuit.settings import Recipe
from epviewer.records.network_choice import DEFAULT_NETWORKS, NO_OPTIONS, DetectorOptions
from epviewer.util.errors import UserError
from epviewer.util.text import format_list
from epviewer.workspace.background.worker import WorkerStoppedError


class NetworkSelection:
    """What every new run, suggestion, evaluation and training uses, and the notes on that.

    No project stores it, so no project can choose for the user. See `remembered_choice`.
    """

    def __init__(self, options: DetectorOptions = NO_OPTIONS) -> None:
        self._trusted_names = set(DEFAULT_NETWORKS)
        self._dismissed_notes: set[str] = set()
        self.choose(options)

    def choose(self, options: DetectorOptions) -> None:
        """Take a choice that the user has made themselves, which trusts its networks."""
        self.options = options
        self._trusted_names |= {choice.name for choice in options.networks}
        self._notes: tuple[str, ...] = ()
        self.choice_note: str | None = None  # on a choice from an earlier launch

    def options_for(self, recipe: Recipe) -> DetectorOptions:
        """The choice, or none for a recipe that has networks of its own."""
        return self.options if recipe.spec.has_sightings else NO_OPTIONS

    def check_trusted(self, options: DetectorOptions) -> None:
        """Refuse networks that only a saved run names: that may be anybody's."""
        names = [choice.name for choice in options.networks]
        if untrusted := [name for name in names if name not in self._trusted_names]:
            raise UserError(
                f"this run was made with {format_list(untrusted)}, which a project never loads "
                "by itself; if you trust it, choose it under Networks"
            )

    @property
    def unread_notes(self) -> list[str]:
        """The notes on what was loaded last, but for those that the user has dismissed before."""
        notes = [note for note in self._notes if note not in self._dismissed_notes]
        return [self.choice_note, *notes] if self.choice_note else notes

    def set_notes(self, notes: Iterable[str]) -> None:
        """Any thread may call this."""
        self._notes = tuple(dict.fromkeys(notes))

    def add_notes(self, notes: Iterable[str]) -> None:
        self.set_notes([*self._notes, *notes])

    def dismiss_notes(self) -> None:
        self._dismissed_notes.update(self._notes)
        self.choice_note = None


@contextmanager
def blaming_crash_on(options: DetectorOptions) -> Iterator[None]:
    """If the worker dies within the block, name the user's own networks, which it was running."""
    try:
        yield
    except WorkerStoppedError as error:
        names = [choice.name for choice in options.networks if choice.name not in DEFAULT_NETWORKS]
        if not names:
            raise
        raise WorkerStoppedError(
            f"network {format_list(names, 'or')}: the process that was running it has stopped; "
            "it crashed, or ran out of memory"
        ) from error
