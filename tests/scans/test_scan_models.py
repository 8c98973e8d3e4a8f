"""The real loading code, run on tiny models with the interfaces of SegFormer and ViTPose."""

import numpy as np
import pytest

import homolog
from homolog.geometry.mesh import Mesh
from homolog.io.face_labels import read_labels
from homolog.render.camera_files import save_cameras
from homolog.scans.models import detected_keypoints, labels_from_parser


@pytest.fixture(scope="module")
def parser(tmp_path_factory):
    """A SegFormer that is wired to call whatever is blue a dress."""
    import torch
    import transformers

    sizes = {name: [1] for name in ("depths", "patch_sizes", "strides", "num_attention_heads", "mlp_ratios")}
    config = transformers.SegformerConfig(
        num_encoder_blocks=1,
        sr_ratios=[32],
        hidden_sizes=[2],
        decoder_hidden_size=2,
        id2label={0: "Other", 1: "Dress"},
        **sizes,
    )
    model, folder = transformers.SegformerForSemanticSegmentation(config), tmp_path_factory.mktemp("parser")
    with torch.no_grad():
        for name, values in model.named_parameters():
            values.fill_(float(values.ndim == 1 and name.endswith("weight")))
            if name.startswith("decode_head") and values.ndim > 1:
                values.view(2, 2).copy_(torch.eye(2))
        first = next(layer for layer in model.modules() if isinstance(layer, torch.nn.Conv2d))
        first.weight[1, :, 0, 0], first.bias[0] = torch.tensor([-1.0, 0, 1]), 1.0
    model.save_pretrained(folder)
    transformers.SegformerImageProcessorPil(size={"height": 128, "width": 128}).save_pretrained(folder)
    return folder


def test_a_parser_labels_the_scan(parser, desk, raw, cameras, command):
    blue = np.where(raw.labels[:, None], [0.1, 0.2, 0.9], [0.8, 0.6, 0.5]).repeat(3, axis=0)
    corners = raw.shape.vertices[raw.shape.faces].reshape(-1, 3)
    homolog.save(homolog.Shape(corners, np.arange(len(corners)).reshape(-1, 3), colors=blue), "blue.ply")
    save_cameras(dict(list(cameras.items())[::2]), "few.json")
    line = f"scan segment blue.ply --cameras few.json -o dress.ply --parser {parser.as_posix()}"
    command(f"{line} --class dress --save-labels labels.txt")
    agree = read_labels("labels.txt", raw.shape) == raw.labels
    assert np.average(agree, weights=Mesh(raw.shape.vertices, raw.shape.faces).face_areas) > 0.95
    command(f"{line} --class hat", refused="Other, Dress")


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_a_half_precision_checkpoint_gives_the_same_labels(parser, raw, cameras, tmp_path, precision):
    import transformers

    half = transformers.SegformerForSemanticSegmentation.from_pretrained(parser, dtype=precision)
    half.save_pretrained(tmp_path)
    transformers.AutoImageProcessor.from_pretrained(parser).save_pretrained(tmp_path)
    view = {"010": cameras["010"]}
    labels = [labels_from_parser(raw.shape, model, view, classes=["other"]) for model in (parser, tmp_path)]
    np.testing.assert_array_equal(*labels)


def test_a_model_with_only_pickled_weights_is_refused(parser, raw, cameras, tmp_path):
    import torch

    for name in ("config.json", "preprocessor_config.json"):
        (tmp_path / name).write_bytes((parser / name).read_bytes())
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(homolog.HomologError, match="with safetensors weights"):
        labels_from_parser(raw.shape, tmp_path, cameras, classes=["dress"])


def test_a_detectors_keypoints_come_back_in_the_views_pixels(raw, cameras, tmp_path):
    import torch
    import transformers

    torch.manual_seed(0)
    backbone = transformers.VitPoseBackboneConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, out_indices=[1]
    )
    model = transformers.VitPoseForPoseEstimation(
        transformers.VitPoseConfig(backbone_config=backbone, num_labels=17)
    )
    peak = torch.exp(-((torch.arange(64)[:, None] - 31.5) ** 2 + (torch.arange(48) - 23.5) ** 2) / 8)
    model.save_pretrained(tmp_path)
    transformers.VitPoseImageProcessorPil().save_pretrained(tmp_path)

    def centred(module, inputs, output):
        return peak.expand_as(output) if type(module) is type(model.head) else None

    with torch.nn.modules.module.register_module_forward_hook(centred):
        seen = detected_keypoints(raw.shape, tmp_path, {"010": cameras["010"]})[0]
    outline = cameras["010"].project(raw.shape.vertices)[:, :2]
    assert (
        np.abs(seen[:17, :2] - (outline.min(axis=0) + outline.max(axis=0)) / 2).max() < 2
    )  # the box's middle
    assert (seen[:17, 2] > 0.8).all() and not seen[17:].any()
