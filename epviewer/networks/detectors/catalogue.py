"""From the name that a user gives a network to the loaded detector."""

import os
from collections.abc import Sequence
from pathlib import Path

from epviewer.networks.detectors import detr, owl
from epviewer.networks.detectors.blame import blaming
from epviewer.networks.detectors.detr import Detr
from epviewer.networks.detectors.fine_tuned import tuned_definition, tuned_from
from epviewer.networks.detectors.function import FunctionDetector, import_function
from epviewer.networks.detectors.interface import DetectorNetwork
from epviewer.networks.detectors.owl import Owl
from epviewer.networks.runtime.download import HubCheckpoint
from epviewer.networks.runtime.hub_snapshot import config_snapshot, is_hub_name
from epviewer.records.network_choice import DETR, OWL, NetworkChoice
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback

# The detectors that run from an export on a CPU. Each is made from words, a device and a callback.
BUILT_IN: dict[str, type[Detr | Owl]] = {
    DETR: Detr,
    OWL: Owl,
}
_CHECKPOINTS = {DETR: detr.CHECKPOINT, OWL: owl.CHECKPOINT}


def built_in_checkpoints(choices: Sequence[NetworkChoice]) -> list[HubCheckpoint]:
    """What the built-in ones among these networks download on their first use."""
    return [_CHECKPOINTS[choice.name] for choice in choices if choice.name in _CHECKPOINTS]


def load_network(
    choice: NetworkChoice, words: Sequence[str], device: str, on_progress: ProgressCallback
) -> DetectorNetwork:
    """Load a network that is to look for these words."""
    if choice.name in BUILT_IN:
        return BUILT_IN[choice.name](words, device, on_progress)
    if choice.is_code:
        with blaming(choice.name):
            return FunctionDetector(choice.function or import_function(choice.name))
    if os.path.isdir(choice.name) and (original := tuned_from(Path(choice.name))):
        with blaming(choice.name, (UserError,)):
            definition = tuned_definition(original, Path(choice.name))
            return BUILT_IN[original](words, device, on_progress, definition)
    if is_hub_name(choice.name):  # first, as importing transformers takes seconds
        with blaming(choice.name, (UserError,)):
            config_snapshot(choice.name, on_progress)

    from epviewer.networks.detectors.transformers_detector import load_transformers_detector

    return load_transformers_detector(choice.name, words, device, on_progress)
