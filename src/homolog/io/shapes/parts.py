"""The parts of a shape that its file gives names to."""

from collections import defaultdict

import numpy as np

from homolog.arrays import Mask
from homolog.geometry.shape import Shape
from homolog.io.faults import blamed_on
from homolog.io.shapes import gltf, obj
from homolog.io.shapes.original import Original

_NAMED_FACES = {"obj": obj.named_faces, "gltf": gltf.named_faces}


def named_parts(shape: Shape) -> dict[str, Mask]:
    """The (f,) faces of each OBJ group or object, glTF node or mesh, and material, by its name.

    A node has its descendants' faces too. Parts that share a name are one, and those without faces are
    left out.
    """
    parts: dict[str, Mask] = defaultdict(lambda: np.zeros(len(shape.faces), bool))
    if isinstance(shape.original, Original) and shape.original.format in _NAMED_FACES:
        with blamed_on(shape.name):
            for name, faces in _NAMED_FACES[shape.original.format](shape.original):
                parts[name][faces] = True
    for number, material in enumerate(shape.materials):
        parts[material.name] |= shape.face_materials == number
    return {name: faces for name, faces in parts.items() if name and faces.any()}
