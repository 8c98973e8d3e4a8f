"""The morph targets that a shape's glTF file holds."""

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.shape import Shape
from homolog.io.faults import blamed_on
from homolog.io.shapes.gltf.document import parse
from homolog.io.shapes.gltf.scene import applied, parts_of
from homolog.io.shapes.original import Original


def morph_targets(shape: Shape) -> Floats:
    """(n, k, 3) each vertex's offsets in the scene's frame. Meshes share a target by its name."""
    original, count = shape.original, len(shape.vertices)
    if not (isinstance(original, Original) and original.format == "gltf"):
        return np.empty((count, 0, 3))
    with blamed_on(shape.name):
        document, columns = parse(original.content, original.companions.get), dict[object, Floats]()
        nodes = document.tree.get("nodes")
        for part in parts_of(document):
            mesh = nodes[part.node]["mesh"] if nodes else part.node
            extras = document.tree["meshes"][mesh].get("extras")
            names = extras.get("targetNames", []) if isinstance(extras, dict) else []
            targets = part.primitives[0].get("targets", [])
            frames = part.frames(document) if targets else np.empty(0)
            for number, target in enumerate(targets):
                if "POSITION" in target:
                    document.check_unpacked(12 * count * (len(columns) + 1))
                    key = names[number] if number < len(names) else (mesh, number)
                    if key not in columns:
                        columns[key] = np.zeros((count, 3), np.float32)
                    columns[key][part.rows] = applied(frames, document.array(target["POSITION"]))
    return np.nan_to_num(np.stack([*columns.values()], axis=1)) if columns else np.empty((count, 0, 3))
