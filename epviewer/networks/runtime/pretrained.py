"""Loading a transformers checkpoint from a folder, as data: no code that it names is run."""

import json
from pathlib import Path
from typing import Any

import safetensors
import torch
import transformers

from epviewer.networks.runtime.download import CONFIG_FILE, LATEST_REVISION, cached_file
from epviewer.networks.runtime.hub_snapshot import weights_files
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ignore_progress

# By these, a configuration can ask for code from the hub, or for weights in a pickle.
IGNORED_SETTINGS = {
    "attn_implementation",
    "auto_map",
    "experts_implementation",
    "transformers_weights",
}
MAX_REASON_LENGTH = 120  # characters of transformers' error that are shown


def silence_transformers() -> None:
    """Keep transformers from listing every weight that a checkpoint has to spare."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


def load_pretrained(loader_class: Any, folder: Path, **options: Any) -> Any:
    """An instance of a transformers model, tokenizer or processor, from a checkpoint's folder.

    A model comes in float32, and is refused unless the folder has all of its weights.
    """
    silence_transformers()
    try:
        if issubclass(loader_class, transformers.PreTrainedModel):
            return _load_model(loader_class, folder)
        return loader_class.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False, **options
        )
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        reason = cause(error)[:MAX_REASON_LENGTH]
        if folder.parent.name == "snapshots":  # in the hub's cache, where the files are only links
            raise UserError(f"{folder.parents[1]}: damaged ({reason}); delete it") from error
        raise UserError(f"{folder}: a file is damaged or missing ({reason})") from error


def _load_model(model_class: Any, folder: Path) -> Any:
    weights_files(folder)  # it refuses pickles
    model, report = model_class.from_pretrained(
        folder,
        config=load_config(folder),
        dtype=torch.float32,
        use_safetensors=True,
        local_files_only=True,
        use_kernels=False,  # by default it may fetch compiled layers from the hub, and run them
        ignore_mismatched_sizes=True,  # they are reported below
        output_loading_info=True,
    )
    mismatched = [name for name, *_ in report["mismatched_keys"]]
    if absent := sorted([*report["missing_keys"], *mismatched]):
        raise UserError(
            f"{folder}: it lacks {len(absent)} of the weights of a {model_class.__name__}, "
            f"such as {absent[0]}"
        )
    return model


def load_config(folder: Path) -> Any:
    """A checkpoint's configuration, less its `IGNORED_SETTINGS`."""
    settings = _read_settings(folder / CONFIG_FILE)
    if settings.get("model_type") not in transformers.CONFIG_MAPPING:
        raise UserError(
            f"transformers {transformers.__version__} has no architecture "
            f"{settings.get('model_type')!r}, and a checkpoint's own code is never run"
        )
    if settings.get("quantization_config"):  # some kinds fetch their kernels from the hub
        raise UserError("its weights are quantised; give the checkpoint that they were made from")
    if settings.get("backbone") and not settings.get("backbone_config"):
        _spell_out_backbone(settings)
    return transformers.AutoConfig.for_model(**settings)


def _read_settings(file: Path) -> dict[str, Any]:
    def without_ignored(entries: dict[str, Any]) -> dict[str, Any]:
        return {key: entries[key] for key in entries if key.lstrip("_") not in IGNORED_SETTINGS}

    return dict(json.loads(file.read_bytes(), object_hook=without_ignored))


def _spell_out_backbone(settings: dict[str, Any]) -> None:
    """transformers 4 saved only a backbone's name, about which 5 asks the hub at every load."""
    name = settings["backbone"]
    options = settings.get("backbone_kwargs") or {}
    if not settings.get("use_timm_backbone", True):
        file = cached_file(name, CONFIG_FILE, LATEST_REVISION, ignore_progress)
        settings["backbone_config"] = _read_settings(file) | options
    elif options:  # with none, each architecture has its own, and asks nothing
        settings["backbone_config"] = {"model_type": "timm_backbone", "backbone": name, **options}
