"""From the name that a user gives a network to the loaded detector."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from epviewer.networks.detectors.detr import Detr
from epviewer.networks.detectors.function import FunctionDetector, import_function
from epviewer.networks.detectors.interface import DetectorNetwork
from epviewer.networks.detectors.owl import Owl
from epviewer.records.network_choice import DETR, OWL, NetworkChoice
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback

MAX_REASON_LENGTH = 200  # characters of a network's error that are shown

# The detectors that run from an export on a CPU. Each is made from words, a device and a callback.
BUILT_IN: dict[str, Callable[[Sequence[str], str, ProgressCallback], DetectorNetwork]] = {
    DETR: Detr,
    OWL: Owl,
}


def load_network(
    choice: NetworkChoice, words: Sequence[str], device: str, on_progress: ProgressCallback
) -> DetectorNetwork:
    """Load a network that is to look for these words."""
    if choice.name in BUILT_IN:
        return BUILT_IN[choice.name](words, device, on_progress)
    if choice.is_code:
        with blaming(choice.name):
            return FunctionDetector(choice.function or import_function(choice.name))

    from epviewer.networks.detectors.transformers_detector import load_transformers_detector

    return load_transformers_detector(choice.name, words, device, on_progress)


@contextmanager
def blaming(network_name: str) -> Iterator[None]:
    """Turn whatever a network raises into one line that names it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        reason = cause(error)[:MAX_REASON_LENGTH]
        if not isinstance(error, UserError | ValueError):
            reason = f"{type(error).__name__}: {reason}"
        raise UserError(f"network {network_name}: {reason}") from error
