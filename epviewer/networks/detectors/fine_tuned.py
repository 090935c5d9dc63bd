"""A user's fine-tuning of our DETR or OWL-ViT, which can run from an export as they do.

It is known by its JSON files alone, so that a later launch need not import transformers.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.networks.detectors import detr, owl
from epviewer.networks.runtime.definition import NetworkDefinition
from epviewer.networks.runtime.download import CONFIG_FILE, FolderCheckpoint
from epviewer.networks.runtime.hub_snapshot import PROCESSOR_FILES, VOCABULARY_FILES, has_any
from epviewer.records.network_choice import DETR, OWL

# The means and then the deviations, by channel, with which each one's module standardises pixels.
STANDARDISATIONS = {
    DETR: (0.485, 0.456, 0.406, 0.229, 0.224, 0.225),
    OWL: (0.4815, 0.4578, 0.4082, 0.2686, 0.2613, 0.2758),
}
DEFINITIONS = {DETR: detr.DEFINITION, OWL: owl.DEFINITION}
TOLERANCE = 1e-3


def tuned_from(folder: Path) -> str | None:
    """The built-in network whose architecture and inputs the checkpoint in this folder has."""
    try:
        config = json.loads((folder / CONFIG_FILE).read_bytes())
        if _is_like_detr(config):
            original = DETR
        elif _is_like_owl(config) and has_any(folder, VOCABULARY_FILES):
            original = OWL
        else:
            return None
        return original if _has_usual_inputs(folder, STANDARDISATIONS[original]) else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None  # the general loader says what is wrong


def tuned_definition(original: str, folder: Path) -> NetworkDefinition:
    """It stays out of int8, whose cost in accuracy is known only for our own weights."""
    definition = DEFINITIONS[original]
    return replace(
        definition,
        name=f"your {definition.name}",
        checkpoint=FolderCheckpoint(folder),
        use_int8=False,
    )


def _is_like_detr(config: dict[str, Any]) -> bool:
    backbone = (config.get("backbone_config") or config).get("backbone")
    return config["model_type"] == "detr" and backbone == "resnet50" and "id2label" in config


def _is_like_owl(config: dict[str, Any]) -> bool:
    if config["model_type"] != "owlvit":
        return False
    vision = config["vision_config"]
    side: int = vision.get("image_size", owl.FULL_SIDE)
    token_side: int = vision.get("patch_size", owl.TOKEN_SIDE)
    return side == owl.FULL_SIDE and token_side == owl.TOKEN_SIDE


def _has_usual_inputs(folder: Path, standardisation: tuple[float, ...]) -> bool:
    for name in PROCESSOR_FILES:
        if not (folder / name).is_file():
            continue
        settings = json.loads((folder / name).read_bytes())
        settings = settings.get("image_processor", settings)
        if not (settings.get("do_normalize", True) and settings.get("do_rescale", True)):
            return False
        given = [*settings.get("image_mean", ()), *settings.get("image_std", ())]
        if given and not np.allclose(given, standardisation, atol=TOLERANCE):
            return False
        if settings.get("pad_size") or settings.get("do_center_crop"):
            return False
    return True
