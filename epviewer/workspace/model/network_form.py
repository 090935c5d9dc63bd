"""What the Networks dialog offers, and the choice that its entries make."""

from collections.abc import Sequence
from pathlib import Path

from epviewer.priors.added_categories import add_categories, names_by_key
from epviewer.pursuit.model_networks import read_model_networks
from epviewer.pursuit.model_priors import read_model_priors
from epviewer.records.labels import Label, label_key
from epviewer.records.network_choice import DEFAULT_NETWORKS, DetectorOptions, NetworkChoice
from epviewer.util.errors import UserError


class NetworkForm:
    """The networks and the words that can be ticked, and which are, for one model and project.

    A function that the model names is offered, but only the user ticks it.
    """

    def __init__(
        self, model_folder: Path, labels: Sequence[Label], options: DetectorOptions
    ) -> None:
        self._priors = read_model_priors(model_folder)
        self._model_networks = read_model_networks(model_folder)
        self._harmless_networks = [
            name for name in self._model_networks if not NetworkChoice(name).is_code
        ]
        self.category_names = self._priors.category_names  # which are always looked for

        chosen_networks = [choice.name for choice in options.networks] or self._harmless_networks
        offered_networks = (*DEFAULT_NETWORKS, *self._model_networks, *chosen_networks)
        self.networks = {name: name in chosen_networks for name in offered_networks}

        taken_keys = {*names_by_key(self._priors), *map(label_key, options.find)}
        other_labels = [label.name for label in labels if not label.keys & taken_keys]
        self.words = dict.fromkeys(options.find, True) | dict.fromkeys(other_labels, False)

    def to_options(self, networks: Sequence[str], words: Sequence[str]) -> DetectorOptions:
        """The choice of these networks and words. Raises UserError if there can be no such."""
        if not networks:
            raise UserError("choose at least one network")
        if {*networks} == {*self._model_networks} == {*self._harmless_networks}:
            networks = ()  # so that they follow the model, and its runs stay the same runs
        options = DetectorOptions.parse(networks, words)
        add_categories(self._priors, options.find)
        return options
