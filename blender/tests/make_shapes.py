"""Write the tests' shapes into a folder. Homolog's own Python runs this, since Blender's cannot import it."""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import homolog
from homolog.generated.figures import specimen, true_map
from homolog.generated.kinds import CREATURE
from homolog.geometry.shape import Material

folder = Path(sys.argv[1])
one, other = (specimen(CREATURE, pose=pose, vertices=2000, seed=pose) for pose in (1, 2))
for name, own, partner in (("one", one, other), ("other", other, one)):
    arrays = {"points": own.shape.vertices, "faces": own.shape.faces, "rest": own.rest}
    np.savez(folder / f"{name}.npz", partners=true_map(own, partner), **arrays)

# Colours and UVs are the position at rest, and the texture's red and green are the UV.
colors = (one.rest - one.rest.min(axis=0)) / np.ptp(one.rest, axis=0)
u, v = np.meshgrid(np.arange(256), np.arange(256)[::-1])
picture = io.BytesIO()
Image.fromarray(np.dstack([u, v, 0 * u]).astype(np.uint8)).save(picture, "PNG")
points, faces = one.shape.vertices, one.shape.faces
shapes = {
    "colored": homolog.Shape(points, faces, colors=colors),
    "textured": homolog.Shape(
        points,
        faces,
        uv=colors[faces, :2],
        materials=[Material("skin", texture=picture.getvalue())],
        face_materials=np.zeros(len(faces), int),
    ),
    "plain": homolog.Shape(
        points, faces, materials=[Material("clay", (0.8, 0.5, 0.2))], face_materials=np.zeros(len(faces), int)
    ),
}
for name, shape in shapes.items():
    for suffix in ("obj", "ply", "glb"):
        homolog.save(shape, folder / f"{name}.{suffix}")
