"""The trunk's tokens for the training patches, kept on disk: they run to gigabytes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from epviewer.geometry.arrays import Floats, Ints, Pixels
from epviewer.networks.patch_heads.trunks import Trunk


class TokenStore:
    """An append-only file of float16 rows. A row that an interruption cut short is dropped."""

    def __init__(self, path: Path, trunk: Trunk) -> None:
        self._path = path
        self._trunk = trunk
        size = trunk.spec.patch_size
        blank_patch = np.zeros((1, size, size, 3), np.uint8)
        self.shape = tuple(self._encode(blank_patch).shape[1:])  # of a row: (tokens, width)
        self.row_bytes: int = np.dtype(np.float16).itemsize * self.shape[0] * self.shape[1]
        path.touch()

    def __len__(self) -> int:
        return self._path.stat().st_size // self.row_bytes

    def append(self, patches: Pixels) -> None:
        """Encode patches of shape (n, size, size, 3), and add a row for each."""
        with self._path.open("rb+") as file:
            file.seek(len(self) * self.row_bytes)

            def write(rows: Sequence[int]) -> None:
                file.write(self._encode(patches[list(rows)]).astype(np.float16).tobytes())

            self._trunk.run_batches(write, range(len(patches)))

    def read(self, rows: Ints) -> torch.Tensor:
        """The tokens of some rows, of shape (rows, tokens, width)."""
        # Plain reads, because the pages of a memory map would count as this process's memory.
        tokens = np.empty((len(rows), *self.shape), np.float16)
        with self._path.open("rb", buffering=0) as file:
            for target, row in zip(tokens, rows, strict=True):
                file.seek(int(row) * self.row_bytes)
                file.readinto(target.data)
        return torch.from_numpy(tokens)

    def _encode(self, patches: Pixels) -> Floats:
        return self._trunk.encode(self._trunk.views(patches)[0])
