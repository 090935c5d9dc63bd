"""What names a network, without importing torch or transformers."""

import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from epviewer.networks.runtime.download import Checkpoint
from epviewer.util.files import file_sha256


@dataclass(frozen=True)
class NetworkDefinition:
    """A pretrained network, and the `NetworkModule` that gives it plain inputs and outputs."""

    name: str  # as progress and errors show it
    module: str  # "package.module:Class"
    checkpoint: Checkpoint
    options: Mapping[str, Any] = field(default_factory=dict)  # the class's keywords, as JSON
    use_int8: bool = False  # on a CPU, for the layers that the module allows

    @property
    def identity(self) -> str:
        """Text that changes with anything that bears on the network's outputs."""
        module_name, _, _ = self.module.partition(":")
        options = sorted(self.options.items())
        parts = (self.module, source_hash(module_name), options, self.use_int8)
        return ascii((self.checkpoint.identity, *parts))


def source_hash(module_name: str) -> str:
    """The hash of a module's source, which is not imported."""
    spec = importlib.util.find_spec(module_name)
    assert spec
    assert spec.origin
    return file_sha256(Path(spec.origin))
