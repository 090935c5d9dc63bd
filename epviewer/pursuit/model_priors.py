"""Reading only the priors of a model folder."""

from dataclasses import dataclass
from pathlib import Path

from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.model_folder import MANIFEST_FILE
from epviewer.util.files import read_json_record
from epviewer.util.stored_names import stored_as


@stored_as("Priors", priors="priors")
@dataclass(frozen=True)
class _ManifestPriors:
    """The priors, which every recipe's manifest holds alike."""

    priors: PriorParameters


def read_model_priors(folder: Path) -> PriorParameters:
    return read_json_record(folder / MANIFEST_FILE, _ManifestPriors).priors
