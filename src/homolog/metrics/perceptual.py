"""LPIPS (Zhang et al. 2018, version 0.1): the distance between images in a classifier's features."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np

from homolog.arrays import Floats
from homolog.errors import FileError
from homolog.extras import missing, needing, require
from homolog.files import PathLike

with needing("torch", extra="lpips", purpose="LPIPS"):
    import torch
    from torch.nn import functional

VGG_REPOSITORY = "timm/vgg16.tv_in1k"  # torchvision's ImageNet weights, on which the heads were trained
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@dataclass(frozen=True)
class _Block:
    """Convolutions, by their numbers in torchvision's `features`, after any max-pooling of that size."""

    layers: tuple[int, ...]
    pooling: int = 0
    stride: int = 1


_BLOCKS = {
    "vgg": (_Block((0, 2)), _Block((5, 7), 2), *(_Block((n, n + 2, n + 4), 2) for n in (10, 17, 24))),
    "alex": (_Block((0,), stride=4), _Block((3,), 3), _Block((6,), 3), _Block((8,)), _Block((10,))),
}


@dataclass(frozen=True, eq=False)
class Lpips:
    """Call it with two (k, height, width, 3) stacks of images from 0 to 1 for their mean distance."""

    network: str
    weights: Mapping[str, Any]

    @staticmethod
    def vgg(path: PathLike | None = None) -> "Lpips":
        """With VGG-16, from a safetensors file. By default one of 530 MB is downloaded, once."""
        if path is None:
            hub = require("huggingface_hub", extra="lpips", purpose="LPIPS")
            try:
                path = hub.hf_hub_download(VGG_REPOSITORY, "model.safetensors")
            except OSError as error:
                raise FileError(
                    f"{VGG_REPOSITORY}: it cannot be downloaded; check the connection."
                ) from error
        return Lpips._read("vgg", path)

    @staticmethod
    def alexnet(path: PathLike) -> "Lpips":
        """With torchvision's AlexNet, from a safetensors file."""
        return Lpips._read("alex", path)

    @staticmethod
    def _read(network: str, path: PathLike) -> "Lpips":
        safetensors = require("safetensors", extra="lpips", purpose="LPIPS")
        layers = [layer for block in _BLOCKS[network] for layer in block.layers]
        names = [f"features.{layer}.{part}" for layer in layers for part in ("weight", "bias")]
        weights = _heads(network)
        try:
            with safetensors.safe_open(path, "pt") as file:
                found = Lpips(network, weights | {name: file.get_tensor(name).float() for name in names})
            found(*np.zeros((2, 1, 32, 32, 3)))
        except (OSError, RuntimeError, safetensors.SafetensorError) as error:
            raise FileError(
                f"{path}: it is not a safetensors file of torchvision's {network} network, and pickles are "
                "never opened; save the network's state_dict with safetensors.torch.save_file."
            ) from error
        return found

    def __call__(self, one: Floats, other: Floats) -> float:
        total = 0.0
        with torch.inference_mode():
            for pair in zip(one, other, strict=True):
                for number, (ours, theirs) in enumerate(self._features(np.array(pair))):
                    head = self.weights[f"lin{number}.model.1.weight"]
                    total += float(functional.conv2d((ours - theirs) ** 2, head).mean())
        return total / len(one)

    def _features(self, images: Floats) -> Iterator[torch.Tensor]:
        """Each block's (k, channels, height, width) output, at unit length in each place."""
        values = torch.tensor((images - MEAN) / DEVIATION, dtype=torch.float32).permute(0, 3, 1, 2)
        for block in _BLOCKS[self.network]:
            if block.pooling:
                values = functional.max_pool2d(values, block.pooling, 2)
            for layer in block.layers:
                weight, bias = (self.weights[f"features.{layer}.{part}"] for part in ("weight", "bias"))
                values = functional.conv2d(
                    values, weight, bias, block.stride, min(weight.shape[-1] // 2, 2)
                ).relu()
            yield values / (values.norm(dim=1, keepdim=True) + 1e-10)


def _heads(network: str) -> dict[str, Any]:
    """The authors' linear heads, from TorchMetrics, which unlike their own package needs no torchvision."""
    try:
        package = metadata.distribution("torchmetrics")
    except metadata.PackageNotFoundError as error:
        raise missing("torchmetrics", extra="lpips", purpose="LPIPS") from error
    path = package.locate_file(f"torchmetrics/functional/image/lpips_models/{network}.pth")
    return dict(torch.load(str(path), map_location="cpu", weights_only=True))
