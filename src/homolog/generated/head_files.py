"""The generated head as an artist would have it: with a material for each part, and upright scans."""

from dataclasses import replace

import numpy as np

from homolog.generated.head import Head, HeadPart, HeadScan
from homolog.geometry.shape import Material, Shape

MATERIALS = (
    Material("skin", (0.87, 0.72, 0.62)),
    Material("mouth", (0.62, 0.2, 0.22)),
    Material("sockets", (0.78, 0.45, 0.42)),
    Material("eyes", (0.55, 0.72, 0.88)),
    Material("teeth", (0.98, 0.97, 0.9)),
)


def with_materials(head: Head) -> Shape:
    """The head with each face in the one of `MATERIALS` that belongs to its part."""
    parts = np.minimum(head.parts[head.shape.faces].min(axis=1), HeadPart.UPPER_TEETH)
    return Shape(
        head.shape.vertices, head.shape.faces, materials=MATERIALS, face_materials=parts, name="head"
    )


def upright(scan: HeadScan) -> HeadScan:
    """The scan and its truth in the template's frame."""
    turn, shift = scan.motion[:3, :3], scan.motion[:3, 3]
    shape = scan.shape.with_vertices((scan.shape.vertices - shift) @ turn)
    return replace(scan, shape=shape, truth=(scan.truth - shift) @ turn, motion=np.eye(4))
