"""The frozen pretrained trunk that CatNet, ScaleNet and TableNet share."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats, Pixels
from epviewer.networks.runtime.definition import NetworkDefinition
from epviewer.networks.runtime.devices import CPU, BatchRunner
from epviewer.networks.runtime.download import WEIGHTS_FILE, Checkpoint, HubCheckpoint
from epviewer.networks.runtime.runner import load_runner
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True)
class TrunkSpec:
    """A timm network that can serve as the trunk."""

    timm_name: str
    revision: str  # of its repository on the model hub
    input_size: int  # of the network's input, in pixels
    crop_from: int | None = None  # patches of this size are cut into ten crops (section 5.1)

    @property
    def patch_size(self) -> int:
        """The side in pixels at which patches are to be cut."""
        return self.crop_from or self.input_size


CPU_BATCH_SIZE = 16
GPU_BATCH_SIZE = 128
DEFAULT_TRUNK = "dinov2-140"  # by benchmarks/trunks.py
_DINOV2 = ("vit_small_patch14_dinov2.lvd142m", "4610ca143709d58a633b6397a74412c2c3842454")
_RESNET = ("resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef")
_MOBILENET = ("mobilenetv3_large_100.ra_in1k", "96f46a1c52932f27492dff66c72378eb99b443a7")
_VGG = ("vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f")
TRUNKS = {
    "dinov2-112": TrunkSpec(*_DINOV2, input_size=112),
    "dinov2-140": TrunkSpec(*_DINOV2, input_size=140),
    "resnet50": TrunkSpec(*_RESNET, input_size=160),
    "mobilenetv3": TrunkSpec(*_MOBILENET, input_size=224),
    "vgg16": TrunkSpec(*_VGG, input_size=224, crop_from=256),
}


def trunk_definition(name: str, checkpoint: Checkpoint | None = None) -> NetworkDefinition:
    """The network of one of `TRUNKS`, with its pretrained weights unless others are given."""
    if name not in TRUNKS:
        raise UserError(f"unknown trunk {name!r}; choose from {', '.join(TRUNKS)}")
    spec = TRUNKS[name]
    pretrained = HubCheckpoint(f"timm/{spec.timm_name}", spec.revision, (WEIGHTS_FILE,))
    return NetworkDefinition(
        name=f"the trunk {name}",
        module="epviewer.networks.patch_heads.trunk_module:TrunkModule",
        checkpoint=checkpoint or pretrained,
        options={
            "timm_name": spec.timm_name,
            "input_size": spec.input_size,
            "is_pooled": spec.crop_from is not None,  # VGG-16's first 15 layers end in one vector
        },
    )


def ten_crops(images: Pixels, size: int) -> list[Pixels]:
    """The centre, the four corners, and the mirror image of each (fig. 5.3).

    `images` has the shape (n, side, side, 3).
    """
    margin = images.shape[1] - size
    origins = [(margin // 2, margin // 2), (0, 0), (0, margin), (margin, 0), (margin, margin)]
    crops = [images[:, y : y + size, x : x + size] for y, x in origins]
    return crops + [crop[:, :, ::-1] for crop in crops]


class Trunk:
    """Turns patches into tokens: a summary of the patch, then a square grid, row by row."""

    def __init__(
        self,
        name: str,
        device: str,
        on_progress: ProgressCallback = ignore_progress,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self._run = load_runner(trunk_definition(name, checkpoint), device, on_progress)
        self.spec = TRUNKS[name]
        self.device = device
        self.run_batches = BatchRunner(CPU_BATCH_SIZE if device == CPU else GPU_BATCH_SIZE)

    def views(self, patches: Pixels) -> list[Pixels]:
        """The network's inputs for (n, size, size, 3) patches: one batch, or one for each crop."""
        return ten_crops(patches, self.spec.input_size) if self.spec.crop_from else [patches]

    def encode(self, view: Pixels) -> Floats:
        """The tokens of one batch from `views`, of shape (patches, 1 + side * side, width)."""
        (tokens,) = self._run(np.ascontiguousarray(view))
        return tokens
