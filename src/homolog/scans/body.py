"""A body model with linear shapes and SMPL's 24 joints, standing with +y up and +z forward, in metres."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.arrays import Floats, Indices
from homolog.errors import FileError
from homolog.files import PathLike
from homolog.geometry.shape import Shape
from homolog.io.archives import read_arrays
from homolog.io.landmarks.keypoints import NAMES

# fmt: off
JOINTS = (
    "pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2", "left_ankle",
    "right_ankle", "spine3", "left_foot", "right_foot", "neck", "left_collar", "right_collar", "head",
    "left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
    "left_hand", "right_hand",
)
PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 20, 21)
# The vertices of SMPL's own mesh that stand for keypoints.
_SMPL_VERTICES, _SMPL_KEYPOINTS = 6890, {
    "nose": 332, "left_eye": 2800, "right_eye": 6260, "left_ear": 583, "right_ear": 4071,
    "left_big_toe": 3216, "left_small_toe": 3226, "left_heel": 3387,
    "right_big_toe": 6617, "right_small_toe": 6624, "right_heel": 6787,
}
# fmt: on
SHAPES = 10
_SMPL_ARRAYS = ("v_template", "f", "shapedirs", "J_regressor", "weights")


@dataclass(frozen=True, eq=False)
class Body:
    """A body at rest. Along the first axis of its positions come the mean, and then the change that one
    standard deviation of each of s shapes makes.

    Attributes:
        vertices: (1 + s, n, 3).
        faces: (f, 3).
        joints: (1 + s, 24, 3).
        weights: (n, 24) skinning weights.
        keypoints: (len(NAMES), n) weights that place each keypoint; all zero for one that it lacks.
    """

    vertices: Floats
    faces: Indices
    joints: Floats
    weights: Floats
    keypoints: Floats


def shaped(positions: Floats, shape: Floats) -> Floats:
    """(n, 3) from a body's (1 + s, n, 3) positions and (s,) shape coefficients."""
    return positions[0] + np.tensordot(shape, positions[1:], 1)


def bones_of(joints: Floats, turns: Floats) -> Floats:
    """(24, 4, 4) matrices from rest to the pose in which each of the (24, 3) joints has its (3, 3) turn."""
    bones = np.tile(np.eye(4), (len(JOINTS), 1, 1))
    bones[:, :3, :3], bones[:, :3, 3] = turns, joints - np.einsum("jab,jb->ja", turns, joints)
    for joint in range(1, len(JOINTS)):
        bones[joint] = bones[PARENTS[joint]] @ bones[joint]
    return bones


def load_body(model: Body | PathLike | None = None) -> Body:
    """The body in an SMPL `.npz` file; Anny by default."""
    if isinstance(model, Body):
        return model
    if model is None:
        from homolog.scans.anny_body import anny_body

        return anny_body()
    return smpl_body(
        read_arrays(model, _SMPL_ARRAYS, kind="an SMPL model saved with numpy.savez"), str(model)
    )


def smpl_body(arrays: Mapping[str, NDArray[Any]], name: str = "body") -> Body:
    """The body that SMPL's arrays describe, with its first ten shapes and without its pose correctives."""
    mean = Shape(arrays["v_template"], arrays["f"], name=name)
    count, regressor, directions = len(mean.vertices), arrays["J_regressor"], arrays["shapedirs"]
    sizes = {
        "J_regressor": (24, count),
        "weights": (count, 24),
        "shapedirs": (count, 3, *directions.shape[-1:]),
    }
    for key, size in sizes.items():
        if arrays[key].shape != size:
            raise FileError(
                f"{name}: {key} has shape {arrays[key].shape}, not {size}; give SMPL with its 24 joints."
            )
    vertices = np.concatenate([mean.vertices[None], directions[..., :SHAPES].transpose(2, 0, 1)])
    keypoints = np.zeros((len(NAMES), count))
    for row, keypoint in zip(keypoints, NAMES, strict=True):
        if keypoint in JOINTS:
            row[:] = regressor[JOINTS.index(keypoint)]
        elif count == _SMPL_VERTICES:
            row[_SMPL_KEYPOINTS[keypoint]] = 1
    return Body(
        vertices, np.array(mean.faces), regressor @ vertices, arrays["weights"].astype(float), keypoints
    )
