"""Small shapes with known measures, and changes that must not alter a result."""

from functools import cache

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from homolog.generated.figures import Specimen, specimen
from homolog.generated.kinds import CREATURE
from homolog.geometry.mesh import Mesh
from homolog.geometry.shape import Shape


def sphere(subdivisions: int = 3) -> Shape:
    """A unit icosphere: 162, 642 or 2,562 vertices for 2, 3 or 4 subdivisions."""
    ball = trimesh.creation.icosphere(subdivisions)
    return Shape(ball.vertices, ball.faces, name="sphere")


def grid(columns: int, rows: int, *, width: float = 1.0, height: float = 1.0, name: str = "grid") -> Shape:
    """A rectangle in the plane z = 0, facing +z. Vertex `row * columns + column` is at that place."""
    x, y = np.meshgrid(np.linspace(0, width, columns), np.linspace(0, height, rows))
    corner = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    faces = np.vstack(
        [corner + np.array(steps) for steps in ([0, 1, columns + 1], [0, columns + 1, columns])]
    )
    return Shape(np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)]), faces, name=name)


@cache
def creature(pose: int = 1, vertices: int = 1500) -> Specimen:
    return specimen(CREATURE, pose=pose, vertices=vertices, seed=pose)


def mesh_of(shape: Shape) -> Mesh:
    return Mesh(shape.vertices, shape.faces)


def cut(whole: Specimen, kept: np.ndarray) -> Specimen:
    """The part whose faces have only `kept` vertices."""
    faces = whole.shape.faces[kept[whole.shape.faces].all(axis=1)]
    mesh = mesh_of(whole.shape).part(faces)
    return Specimen(Shape(mesh.points, mesh.faces), whole.rest[np.unique(faces)])


def joined(*shapes: Shape) -> Shape:
    firsts = np.cumsum([0, *(len(shape.vertices) for shape in shapes)])
    faces = [shape.faces + first for shape, first in zip(shapes, firsts, strict=False)]
    return Shape(np.vstack([shape.vertices for shape in shapes]), np.vstack(faces))


def rotation(seed: int) -> np.ndarray:
    return Rotation.from_quat(np.random.default_rng(seed).normal(size=4)).as_matrix()


def renumbered(shape: Shape, seed: int = 0) -> tuple[Shape, np.ndarray]:
    """The shape with its vertices and faces shuffled, and the old number of each new vertex."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(shape.vertices))
    return Shape(shape.vertices[order], rng.permutation(np.argsort(order)[shape.faces])), order
