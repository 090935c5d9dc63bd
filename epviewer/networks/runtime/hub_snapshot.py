"""The files of a transformers checkpoint that is known only by its name on the hub.

They are asked for one by one, since not every mirror of the hub can list a repository.
"""

import json
import os
import re
from pathlib import Path

from epviewer.networks.runtime.build_cache import cached_build
from epviewer.networks.runtime.download import (
    CONFIG_FILE,
    LATEST_REVISION,
    WEIGHTS_FILE,
    HubCheckpoint,
    cached_file,
    names_on_hub,
)
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback

WEIGHTS_INDEX_FILE = "model.safetensors.index.json"  # of weights that are in several files
PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
VOCABULARY_FILES = ("tokenizer.json", "vocab.json", "vocab.txt")
TOKENIZER_FILES = (
    *VOCABULARY_FILES,
    "merges.txt",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
)
LISTING_FILE = "files.json"
NO_WEIGHTS = f"it has no {WEIGHTS_FILE}, and weights in a pickle are never loaded"

_SHARD_NAME = re.compile(r"[\w.-]+\.safetensors")


def is_hub_name(name: str) -> bool:
    """Whether a checkpoint's name is one on the hub, rather than a folder's."""
    return not (os.path.isabs(name) or os.path.isdir(name))  # noqa: PTH117


def has_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any((folder / name).is_file() for name in names)


def weights_files(folder: Path) -> list[str]:
    """The names of the files that a checkpoint's weights need. All are safetensors."""
    if (folder / WEIGHTS_FILE).is_file():
        return [WEIGHTS_FILE]
    if (folder / WEIGHTS_INDEX_FILE).is_file():
        try:
            index = json.loads((folder / WEIGHTS_INDEX_FILE).read_bytes())
            shards = sorted(set(index["weight_map"].values()))
            if all(map(_SHARD_NAME.fullmatch, shards)):
                return [WEIGHTS_INDEX_FILE, *shards]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UserError(f"its {WEIGHTS_INDEX_FILE} is damaged") from error
    raise UserError(NO_WEIGHTS)


def config_snapshot(repository: str, on_progress: ProgressCallback) -> Path:
    """The folder with the repository's configuration, which is named after its commit.

    That is the latest commit at the first download. The hub is not asked for a later one.
    """
    return cached_file(repository, CONFIG_FILE, LATEST_REVISION, on_progress).parent


def complete_snapshot(
    repository: str, folder: Path, needs_tokenizer: bool, on_progress: ProgressCallback
) -> HubCheckpoint:
    """Download the rest of a `config_snapshot`. Once that is done, this opens no connection."""
    revision = folder.name
    optional_files = PROCESSOR_FILES + (TOKENIZER_FILES if needs_tokenizer else ())
    candidates = (*optional_files, WEIGHTS_FILE, WEIGHTS_INDEX_FILE)

    def list_files(present: list[str]) -> list[str]:
        """The weights come last, so that a folder that has them is complete."""
        files = [CONFIG_FILE, *(name for name in present if name in optional_files)]
        if WEIGHTS_FILE in present:
            return [*files, WEIGHTS_FILE]
        if WEIGHTS_INDEX_FILE in present:
            for name in (*files, WEIGHTS_INDEX_FILE):
                cached_file(repository, name, revision, on_progress)
        return [*files, *weights_files(folder)]

    def find_files(listing_folder: Path) -> None:
        files = list_files(names_on_hub(repository, revision, candidates, on_progress))
        (listing_folder / LISTING_FILE).write_text(json.dumps(files))

    if _is_usable(folder, needs_tokenizer):
        files = list_files([name for name in candidates if os.path.lexists(folder / name)])
    else:  # the listing remembers what the repository lacks
        listing_folder = cached_build("hub", f"{repository}@{revision}", find_files, on_progress)
        files = json.loads((listing_folder / LISTING_FILE).read_bytes())
    checkpoint = HubCheckpoint(repository=repository, revision=revision, files=tuple(files))
    checkpoint.fetch(on_progress)
    return checkpoint


def _is_usable(folder: Path, needs_tokenizer: bool) -> bool:
    """Whether a download has been finished, by us or by transformers."""
    return (
        has_any(folder, (WEIGHTS_FILE, WEIGHTS_INDEX_FILE))
        and has_any(folder, PROCESSOR_FILES)
        and (has_any(folder, VOCABULARY_FILES) or not needs_tokenizer)
    )
