"""Which networks a model folder names, and which files they are read from. Nothing is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from epviewer.pursuit.model_folder import MANIFEST_FILE, read_model_recipe
from epviewer.records.network_choice import DEFAULT_NETWORKS, NetworkChoice
from epviewer.util.files import read_json_record
from epviewer.util.stored_names import stored_as


@stored_as("Networks", networks="networks")
@dataclass(frozen=True)
class _ManifestNetworks:
    networks: tuple[str, ...] = DEFAULT_NETWORKS  # format 1 has no such field


def read_model_networks(folder: Path) -> tuple[str, ...]:
    """The names of the detectors that a model was fitted to. A recipe without any has none."""
    if not read_model_recipe(folder).spec.has_sightings:
        return ()
    return read_json_record(folder / MANIFEST_FILE, _ManifestNetworks).networks


def model_input_files(folder: Path, chosen: Sequence[NetworkChoice]) -> list[Path]:
    """The files of a model, of its networks and of the chosen ones: no output may replace them."""
    files = list(folder.glob("*"))
    for choice in (*chosen, *map(NetworkChoice, read_model_networks(folder))):
        files += choice.local_files()
    return files
