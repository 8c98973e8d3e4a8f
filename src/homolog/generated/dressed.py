"""Raw scans of a dressed body, with the exact truth. Units are metres.

The person and the clothes are one closed surface at rest. Each scan meshes it afresh, and then moves every
point by a smooth function of its place at rest: the cloth slides and wrinkles, and the body poses it.
"""

import io
from dataclasses import dataclass
from functools import cached_property

import igl
import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from homolog.arrays import Floats, Mask
from homolog.errors import SettingsError
from homolog.generated.solids import Capsule, signed_distance
from homolog.geometry.cleaning import components, outward_faces
from homolog.geometry.mesh import Mesh, unit
from homolog.geometry.shape import Material, Shape
from homolog.geometry.visibility import openness
from homolog.io.shapes.colors import byte_colors
from homolog.scans.body import JOINTS, Body, bones_of, shaped
from homolog.scans.priors import Anatomy
from homolog.wrapping.skinning import skinned

KINDS = ("shirt", "dress", "trousers")
THICKNESS = 0.014
SKIN, HAIR, OTHER_CLOTHES = (0.8, 0.6, 0.48), (0.2, 0.14, 0.1), (0.42, 0.44, 0.42)
PRINT = np.array([[0.1, 0.22, 0.5], [0.9, 0.88, 0.8], [0.8, 0.25, 0.2], [0.9, 0.68, 0.2]])


@dataclass(frozen=True, eq=False)
class RawScan:
    """A textured scan of the whole person, and the truth about it.

    Attributes:
        rest: (n, 3) each vertex's place at rest.
        albedo: (n, 3) its colour with no shadow.
        labels: (f,) which faces are garment.
        bones, joints, keypoints: (24, 4, 4), (24, 3) and (23, 3), with NaN for keypoints the body lacks.
    """

    shape: Shape
    rest: Floats
    albedo: Floats
    labels: Mask
    bones: Floats
    joints: Floats
    keypoints: Floats


@dataclass(frozen=True, eq=False)
class Dressed:
    """A body of a random `build` in a printed shirt, a striped dress or faded trousers.

    `grain` is the size of the smallest features of the body that its scans show, and `vigor` is how far
    its poses stray, in standard deviations of the default pose prior.
    """

    body: Body
    kind: str = "shirt"
    build: int = 0
    grain: float = 0.014
    vigor: float = 0.5

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise SettingsError(f"there is no garment {self.kind!r}; use one of {', '.join(KINDS)}.")

    @cached_property
    def _rest(self) -> tuple[Floats, Floats]:
        shape = np.random.default_rng(self.build).normal(0, 0.6, len(self.body.joints) - 1)
        return shaped(self.body.vertices, shape), shaped(self.body.joints, shape)

    @property
    def wearer(self) -> Shape:
        """The body at rest."""
        return Shape(self._rest[0], self.body.faces, name="wearer")

    def _joint(self, name: str) -> Floats:
        return self._rest[1][JOINTS.index(name)]

    def bones(self, pose: int) -> Floats:
        """(24, 4, 4) of the random pose with that seed."""
        rng = np.random.default_rng([pose, 1])
        prior, legs = Anatomy.of(self.body), np.array(["hip" in j or "knee" in j for j in JOINTS[1:]])
        angles = np.linalg.solve(prior.whitening, self.vigor * rng.normal(size=69).clip(-1.5, 1.5))
        angles += (np.abs(prior.hinges @ angles) - prior.hinges @ angles) @ prior.hinges
        angles = angles.reshape(-1, 3) * np.where(legs, 0.5 if self.kind == "dress" else 0.8, 1)[:, None]
        angles[[0, 15], 2], angles[[1, 16], 2] = np.abs(angles[[0, 15], 2]), -np.abs(angles[[1, 16], 2])
        turns = Rotation.from_rotvec(np.vstack([[0, rng.uniform(-3, 3), 0], angles]))
        bones = bones_of(self._rest[1], turns.as_matrix())
        bones[:, :3, 3] += rng.normal((0, 0.95, 0), (0.2, 0, 0.2))
        return bones

    def cover(self, rest: Floats) -> Floats:
        """(n,) about how far each place at rest is inside the garment's edge; negative beyond it."""
        hip, height, folded = self._joint("left_hip")[1], rest[:, 1], np.c_[np.abs(rest[:, 0]), rest[:, 1:]]
        shoulder, elbow, wrist = (self._joint(f"left_{name}") for name in ("shoulder", "elbow", "wrist"))
        cuff = {"shirt": (elbow + 4 * wrist) / 5}.get(self.kind, (shoulder + 5 * elbow) / 6)
        neck, fingers = self._joint("neck") + np.array([0, 0.095, 0.03]), wrist + 0.9 * (wrist - elbow)
        limbs = [
            (cuff + 0.11 * unit(wrist - elbow), fingers, 0.11),
            (neck, neck + np.array([0, 0.1, 0.1]), 0.125),
        ]
        bare = [Capsule(tuple(start), tuple(end), (r, 1.35 * r), blend=0) for start, end, r in limbs]
        if self.kind == "trousers":
            between = np.minimum(hip + 0.12 - height, height - self._joint("left_ankle")[1] - 0.07)
        else:
            between = height - (self._hem + 0.012 if self.kind == "dress" else hip + 0.02)
        return np.minimum(between, signed_distance(bare, folded))

    @property
    def _hem(self) -> float:
        return self._joint("left_knee")[1] + 0.06

    def _skirt(self, rest: Floats) -> Floats:
        """(n,) the signed distance from a pleated cone, closed below as a scanner closes it."""
        x, y, z = (rest - (0, 0, self._joint("left_hip")[2])).T
        waist = self._joint("left_hip")[1] + 0.16
        drop = (waist - y) / (waist - self._hem)
        radius = 0.11 + 0.19 * np.maximum(drop, 0) ** 0.7 + 0.014 * drop * np.sin(9 * np.arctan2(x, z))
        return np.maximum.reduce([np.hypot(x, 1.25 * z) - radius, self._hem - y, y - waist])

    @cached_property
    def _field(self) -> tuple[Floats, Floats]:
        """The dressed person's signed distance on a grid, and the place of the grid's first corner."""
        skin = self._rest[0]
        low, high = skin.min(axis=0) - (0.07, 0.07, 0.22), skin.max(axis=0) + np.array([0.07, 0.07, 0.2])
        grid = _grid(low, high, self.grain)
        places = grid.reshape(-1, 3)
        near = np.isfinite(KDTree(skin).query(places, distance_upper_bound=0.055)[0])
        field, kind = np.full(len(places), 0.05), igl.SIGNED_DISTANCE_TYPE_FAST_WINDING_NUMBER
        field[near] = igl.signed_distance(places[near], skin, np.array(self.body.faces), kind)[0]
        solid = (field < 0).reshape(grid.shape[:3])
        field[(ndimage.binary_fill_holes(solid) & ~solid).ravel()] = -0.03
        field[near] -= 0.002 + THICKNESS * np.clip(self.cover(places[near]) / 0.015 + 1, 0, 1)
        if self.kind == "dress":
            field = np.minimum(field, self._skirt(places))
        return field.reshape(grid.shape[:3]), low

    def _meshed(self, faces: int, rng: np.random.Generator) -> Mesh:
        field, low = self._field
        spacing, halvings = np.sqrt((6.6 if self.kind == "dress" else 5.6) / faces), 0
        while spacing < 0.6 * self.grain:
            spacing, halvings = 2 * spacing, halvings + 1
        grid = _grid(low + spacing * rng.random(3), low + self.grain * np.array(field.shape), spacing)
        places = grid.transpose(2, 1, 0, 3).reshape(-1, 3)
        values = ndimage.map_coordinates(field, ((places - low) / self.grain).T, order=1, cval=0.05)
        points, triangles, _ = igl.marching_cubes(values, places, *grid.shape[:3])
        part = components(len(points), Mesh(points, triangles).edges)[triangles[:, 0]]
        mesh = Mesh(points, triangles).part(triangles[part == np.bincount(part).argmax()])
        points, around = mesh.points, mesh.graph.sign()
        for share in (0.5, -0.53, 0.5, -0.53):  # mends slivers without shrinking
            points = points + share * (around @ points / around.sum(axis=1)[:, None] - points)
        triangles = outward_faces(Mesh(points, mesh.faces))
        return Mesh(*igl.loop(points, triangles, halvings)) if halvings else Mesh(points, triangles)

    def moved(self, rest: Floats, pose: int) -> Floats:
        """(n, 3) where places at rest are in a pose."""
        rng, cloth = np.random.default_rng([pose, 2]), np.clip(self.cover(rest) / 0.05 + 0.5, 0, 1)[:, None]
        gaps, near = KDTree(self._rest[0]).query(rest, 24)
        shares = np.maximum(1 - (gaps / gaps[:, -1:]) ** 2, 1e-9) ** 2
        shares /= shares.sum(axis=1, keepdims=True)
        blend = sparse.csr_array(
            (shares.ravel(), near.ravel(), 24 * np.arange(len(rest) + 1)), (len(rest), len(self._rest[0]))
        )
        weights, outward = (
            blend @ self.body.weights,
            unit(blend @ Mesh(self._rest[0], self.body.faces).normals),
        )
        if self.kind == "dress":  # the skirt hangs from the pelvis, and follows both thighs in part
            drop = np.clip((self._joint("left_hip")[1] + 0.1 - rest[:, 1:2]) / 0.15, 0, 1)
            hung = drop * np.clip(1.5 - self._skirt(rest)[:, None] / 0.02, 0, 1)
            hung *= np.where(rest[:, 1:2] < self._hem + 0.03, np.clip(gaps[:, :1] / 0.06, 0, 1), 1)
            left = 0.5 + 0.5 * np.tanh(rest[:, :1] / 0.15)
            weights += hung * (np.c_[0.3 + 0 * left, 0.7 * left, 0.7 * (1 - left)] @ np.eye(3, 24) - weights)
            outward += hung * (unit(rest * (1, 0, 1)) - outward)
        slide = 0.012 * np.sin(rest @ rng.normal(0, 5, (3, 3)) + rng.uniform(0, 7, 3))
        slide -= (slide * outward).sum(axis=1, keepdims=True) * outward
        wrinkles = 0.003 * _waves(rest, 3, 45) + 0.002 * _waves(rest, 100 + pose, 35)
        return skinned(rest + cloth * (slide + wrinkles[:, None] * outward), weights, self.bones(pose))

    def albedo(self, rest: Floats) -> Floats:
        """(n, 3) RGB at places at rest."""
        height, hip = rest[:, 1:2], self._joint("left_hip")[1]
        if self.kind == "shirt":
            inks = np.exp(3 * np.column_stack([_waves(rest, 10 + ink, 30) for ink in range(len(PRINT))]))
            cloth = inks / inks.sum(axis=1, keepdims=True) @ PRINT
        elif self.kind == "dress":
            cloth = PRINT[1] + (PRINT[0] - PRINT[1]) * (0.5 + 0.5 * np.tanh(3 * np.sin(70 * height)))
        else:
            cloth = (0.25, 0.35, 0.55) + 0.04 * _waves(rest, 20, 14)[:, None]
        worn = {"shirt": height < hip + 0.05, "trousers": height < self._joint("neck")[1] - 0.04}
        worn_here = worn.get(self.kind, height < self._joint("left_ankle")[1]) & (np.abs(rest[:, :1]) < 0.3)
        others = np.where(
            worn_here, OTHER_CLOTHES, np.where(height > self._joint("head")[1] + 0.08, HAIR, SKIN)
        )
        return np.where(self.cover(rest)[:, None] > 0, cloth, others + 0.02 * _waves(rest, 30, 25)[:, None])

    def scan(self, pose: int, *, faces: int = 60_000) -> RawScan:
        """A scan of about that many faces, with shadows baked into two textures."""
        rng = np.random.default_rng([pose, 3])
        mesh, bones = self._meshed(faces, rng), self.bones(pose)
        posed, albedo = Mesh(self.moved(mesh.points, pose), mesh.faces), self.albedo(mesh.points)
        # Not quite the light that `scan colors` assumes: some bounces, and more comes from above.
        light = (0.1 + 0.9 * openness(posed, views=75, pixels=500)) * (0.97 + 0.03 * posed.normals[:, 1])
        corners = (albedo * light[:, None])[mesh.faces] + rng.normal(0, 0.01, (len(mesh.faces), 3, 3))
        (uv, one), (more_uv, other) = map(_atlas, np.array_split(corners, 2))
        shape = Shape(
            posed.points,
            mesh.faces,
            uv=np.vstack([uv, more_uv]),
            materials=[Material("first", texture=one), Material("second", texture=other)],
            face_materials=np.arange(len(mesh.faces)) >= len(uv),
            name=f"scan {pose}",
        )
        regressor = np.where(self.body.keypoints.any(axis=1, keepdims=True), self.body.keypoints, np.nan)
        keypoints = regressor @ skinned(self._rest[0], self.body.weights, bones)
        labels = self.cover(mesh.points[mesh.faces].mean(axis=1)) > 0
        joints = skinned(self._rest[1], np.eye(len(JOINTS)), bones)
        return RawScan(shape, mesh.points, albedo, labels, bones, joints, keypoints)


def _grid(low: Floats, high: Floats, spacing: float) -> Floats:
    axes = (np.arange(start, stop, spacing) for start, stop in zip(low, high, strict=True))
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


def _waves(places: Floats, seed: int, frequency: float) -> Floats:
    """(n,) smooth noise of unit variance."""
    rng = np.random.default_rng(seed)
    return np.sin(places @ rng.normal(0, frequency, (3, 12)) + rng.uniform(0, 7, 12)).sum(axis=1) / np.sqrt(6)


def _atlas(corners: Floats) -> tuple[Floats, bytes]:
    """(f, 3, 2) UVs and a PNG that gives each face a cell of four texels, from (f, 3, 3) corner colours."""
    from PIL import Image

    side = int(np.ceil(np.sqrt(len(corners))))
    cells = np.zeros((side * side, 4, 3))
    cells[: len(corners)] = np.hstack([corners, corners[:, 1:].mean(axis=1, keepdims=True)])
    image = cells.reshape(side, side, 2, 2, 3).transpose(0, 2, 1, 3, 4).reshape(2 * side, 2 * side, 3)
    row, column = np.divmod(np.arange(len(corners)), side)
    uv = (np.c_[column, row][:, None] + np.array([[0.05, 0.05], [0.95, 0.05], [0.05, 0.95]])) / side
    Image.fromarray(byte_colors(image[::-1])).save(stream := io.BytesIO(), "PNG")
    return uv, stream.getvalue()
