"""Pretrained models that look at views of a scan: a human parser, and a keypoint detector.

Each is named by its place on the Hugging Face hub or by a folder. Only safetensors weights are read, and
no code from a model's repository is run. Whatever precision they were saved in, they run in single.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from homolog.arrays import Floats, Mask
from homolog.compute import choose_device
from homolog.errors import FileError, SettingsError
from homolog.extras import require
from homolog.files import PathLike
from homolog.geometry.shape import Shape
from homolog.io.faults import blamed_on
from homolog.io.landmarks.keypoints import NAMES, in_order
from homolog.io.shapes.colors import byte_colors
from homolog.io.shapes.textures import check_texture
from homolog.render.camera import Camera
from homolog.render.raster import Raster, rasterize
from homolog.render.views import painter
from homolog.scans.shell import Shell
from homolog.scans.voting import voted_labels


def labels_from_parser(
    scan: Shape,
    model: PathLike,
    cameras: Mapping[str, Camera],
    *,
    classes: Collection[int | str],
    device: str | None = None,
) -> Mask:
    """(f,) the vote of a semantic segmentation model. `classes` are the garment's, by name or number."""
    check_texture(scan)
    processor, network = _loaded(model, "AutoModelForSemanticSegmentation", device)
    wanted, paint = _class_numbers(network.config.id2label, classes, model), painter(scan)

    def mask(name: str, raster: Raster) -> Mask:
        outputs = _run(network, processor(images=byte_colors(paint(raster)), return_tensors="pt"))
        found = processor.post_process_semantic_segmentation(outputs, target_sizes=[raster.depth.shape])[0]
        return np.isin(found.cpu().numpy(), wanted) & raster.covered

    return voted_labels(scan, cameras, mask, origin=str(model))


def detected_keypoints(
    scan: Shape, model: PathLike, cameras: Mapping[str, Camera], *, device: str | None = None
) -> Floats:
    """(views, 23, 3) columns, rows and confidences from a ViTPose model, as `read_keypoints` gives them."""
    check_texture(scan)
    processor, network = _loaded(model, "VitPoseForPoseEstimation", device)
    import torch

    mesh, paint, seen = Shell.of(scan).mesh, painter(scan), np.zeros((len(cameras), len(NAMES), 3))
    for view, camera in enumerate(cameras.values()):
        raster = rasterize(mesh, camera)
        if len(pixels := np.argwhere(raster.covered)[:, ::-1]):
            boxes = [[[*pixels.min(axis=0).tolist(), *(np.ptp(pixels, axis=0) + 1).tolist()]]]
            inputs = processor(byte_colors(paint(raster)), boxes=boxes, return_tensors="pt")
            outputs = _run(network, {**inputs, "dataset_index": torch.zeros(1, dtype=torch.long)})  # COCO's
            person = processor.post_process_pose_estimation(outputs, boxes=boxes)[0][0]
            with blamed_on(model):
                seen[view] = in_order(np.column_stack([person["keypoints"], person["scores"]]))
    return seen


def _loaded(model: PathLike, kind: str, device: str | None) -> tuple[Any, Any]:
    torch = require("torch", extra="models", purpose="running a pretrained model")
    transformers = require("transformers", extra="models", purpose="running a pretrained model")
    transformers.logging.disable_progress_bar()
    try:
        network = getattr(transformers, kind).from_pretrained(
            model, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
        )
        processor = transformers.AutoImageProcessor.from_pretrained(model, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise FileError(
            f"{model}: the model cannot be loaded ({str(error).strip().splitlines()[0][:160]}); "
            f"give the hub name or the folder of a model for {kind}, with safetensors weights."
        ) from error
    return processor, network.to(choose_device(device)).eval()


def _run(network: Any, inputs: Mapping[str, Any]) -> Any:
    import torch

    with torch.inference_mode():
        return network(**{name: values.to(network.device) for name, values in inputs.items()})


def _class_numbers(names: Mapping[int, str], classes: Collection[int | str], model: PathLike) -> list[int]:
    known = {key: number for number, name in names.items() for key in (str(number), name.casefold())}
    if not classes or any(str(each).casefold() not in known for each in classes):
        raise SettingsError(
            f"{model}: say which of its classes are the garment with --class: {', '.join(names.values())}."
        )
    return [known[str(each).casefold()] for each in classes]
