"""Anny (Brégier et al. 2025, Apache-2.0) as a `Body`: its shapes made linear and its bones merged into 24."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from homolog.arrays import Floats
from homolog.extras import require
from homolog.io.landmarks.keypoints import NAMES
from homolog.scans.body import JOINTS, SHAPES, Body
from homolog.spectral.cache import Arrays, cached

PEOPLE, HEIGHT = 160, 1.7
_RANGES = {"age": (0.45, 1.0), "height": (0.2, 0.8)}  # from about twelve years up; other traits span 0 to 1
_TO_Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
# fmt: off
_MIDDLE = {"pelvis": "root", "spine1": "spine04", "spine2": "spine03", "spine3": "spine01", "neck": "neck01",
           "head": "head"}
_SIDE = {"hip": "upperleg01", "knee": "lowerleg01", "ankle": "foot", "foot": "toe3-1", "collar": "clavicle",
         "shoulder": "upperarm01", "elbow": "lowerarm01", "wrist": "wrist", "hand": "finger3-1"}
# fmt: on


@cache
def anny_body() -> Body:
    """The first call builds it, which takes a minute or two. Later ones read it from the cache."""
    return Body(*cached("anny body 1", [], _converted))


def _converted() -> Arrays:
    anny = require("anny", extra="body", purpose="the default body model")
    import torch

    model, rng = anny.Anny(skinning_method="lbs"), np.random.default_rng(0)
    traits = {
        trait: torch.tensor(rng.uniform(*_RANGES.get(trait, (0, 1)), PEOPLE), dtype=model.dtype)
        for trait in model.phenotype_labels
    }
    rest = model.get_rest_model(model.get_phenotype_blendshape_coefficients(**traits))
    own = [model.bone_labels.index(_bone_of(joint)) for joint in JOINTS]
    people = np.hstack([rest["rest_bone_heads"].numpy()[:, own], rest["rest_vertices"].numpy()]) @ _TO_Y_UP
    people = (people - people[:, :1]) * HEIGHT / np.ptp(people[..., 1], axis=1)[:, None, None]
    space = _shape_space(people)

    owners = np.array(_owners(model.bone_labels, list(model.bone_parents), own))
    shares = model.vertex_bone_weights.numpy()
    weights = np.einsum("nk,nkj->nj", shares, np.eye(len(own))[owners[model.vertex_bone_indices.numpy()]])
    keypoints = anny.KeypointsRegressor.coco(model, labels=list(NAMES)).regression_weights.numpy()
    return (
        space[:, len(own) :],
        model.faces.numpy().astype(np.int64),
        space[:, : len(own)],
        weights,
        keypoints,
    )


def _bone_of(joint: str) -> str:
    side, _, part = joint.partition("_")
    return _MIDDLE.get(joint) or f"{_SIDE[part]}.{side[0].upper()}"


def _owners(labels: Sequence[str], parents: Sequence[int], own: list[int]) -> list[int]:
    """The joint that moves each of Anny's bones. Fingers bend together, and so do toes."""
    owners: list[int] = []
    for label, parent in zip(labels, parents, strict=True):
        bone = labels.index(re.sub(r"(toe)\d-1|(finger)[2-5]-1", r"\g<1>\g<2>3-1", label))
        owners.append(own.index(bone) if bone in own else owners[parent])
    return owners


def _shape_space(people: Floats) -> Floats:
    """(1 + SHAPES, n, 3) the mean of (p, n, 3) people, and their principal components."""
    mean = people.mean(axis=0)
    offsets = (people - mean).reshape(len(people), -1)
    mixes = np.linalg.eigh(offsets @ offsets.T)[1][:, ::-1][:, :SHAPES]
    return np.concatenate([mean[None], (mixes.T @ offsets).reshape(SHAPES, -1, 3) / np.sqrt(len(people))])
