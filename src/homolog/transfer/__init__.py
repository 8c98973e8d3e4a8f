"""Carrying things along a map, from its source to its target. For the other way, use its `inverse()`."""

from homolog.transfer.detail import Detail, bake_detail
from homolog.transfer.fields import carry_colors, carry_field, carry_labels, carry_weights
from homolog.transfer.landmarks import Curve, LandmarkSet, carry_landmarks, read_landmark_set, with_roles
from homolog.transfer.offsets import carry_offsets
from homolog.transfer.overlaying import overlay
from homolog.transfer.skins import carry_skin
from homolog.transfer.textures import bake_texture
from homolog.transfer.uvs import carry_uvs

__all__ = [
    "Curve",
    "Detail",
    "LandmarkSet",
    "bake_detail",
    "bake_texture",
    "carry_colors",
    "carry_field",
    "carry_labels",
    "carry_landmarks",
    "carry_offsets",
    "carry_skin",
    "carry_uvs",
    "carry_weights",
    "overlay",
    "read_landmark_set",
    "with_roles",
]
