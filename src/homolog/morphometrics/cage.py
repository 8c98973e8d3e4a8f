"""Smooth deformations of the space round a mesh, and fitting one to a specimen's fine detail.

Both faces of a thin wall follow the same nodes, so neither passes through the other.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.alignment import fit_similarity
from homolog.geometry.cleaning import outward_faces
from homolog.geometry.geodesics import farthest_points
from homolog.geometry.mesh import Mesh, dots, lengths, unit
from homolog.geometry.neighbors import k_nearest
from homolog.maps.correspondence import Correspondence
from homolog.morphometrics.completion import estimate_images
from homolog.morphometrics.patches import POSED, Samples, plane_metrics
from homolog.morphometrics.procrustes import MIRROR, procrustes_distance, rms_radius
from homolog.transfer.locator import Locator

NODES = (100, 400, 1600)  # of each cage
VERTICES_A_NODE = (40, 16, 4)  # at the least
SLACK = 0.05  # of the RMS radius: the size of a small feature
NEIGHBORS = 10  # nodes that a vertex follows
PASSES, STEPS = 4, 6  # on each cage: of smoothing, and of ICP
MOST_PROBES = 12_000  # vertices that seek a partner
DAMPING = 1e-2
COPY = 1e-3  # a Procrustes distance at which there is nothing to gain
MOST_VERTICES = 200_000


@dataclass(frozen=True, eq=False)
class Cages:
    """A mesh of v vertices, and for each cage of n nodes the (v, n) shares in which they follow those."""

    mesh: Mesh
    blends: list[sparse.csr_array]

    @staticmethod
    def of(mesh: Mesh) -> "Cages":
        nodes, blends = farthest_points(mesh.graph, NODES[-1]), []
        for most, spacing in zip(NODES, VERTICES_A_NODE, strict=True):
            own = nodes[: min(most, max(len(mesh.points) // spacing, NEIGHBORS))]
            gaps, near = k_nearest(queries=mesh.points, points=mesh.points[own], k=NEIGHBORS)
            shares = np.exp(-3 * (gaps / (gaps[:, -1:] + 1e-100)) ** 2) - np.exp(-3) + 1e-9
            shares /= shares.sum(axis=1, keepdims=True)
            starts = np.arange(0, shares.size + 1, shares.shape[1])
            blends.append(sparse.csr_array((shares.ravel(), near.ravel(), starts), (len(shares), len(own))))
        return Cages(mesh, blends)

    def towards(self, goals: Floats, *, slack: float = 0.0) -> Floats:
        """(v, 3) the mesh, moved smoothly towards (v, 3) goals. Finer cages leave gaps of `slack` alone."""
        points, mass = self.mesh.points, self.mesh.mass[:, None]
        for level, blend in enumerate(self.blends):
            for _ in range(PASSES):
                gaps = goals - points
                gaps -= bool(level) * np.minimum(lengths(gaps), slack)[:, None] * unit(gaps)
                points = points + blend @ (blend.T @ (mass * gaps) / (blend.T @ mass + 1e-100))
        return points

    def fit(self, points: Floats, faces: Indices, matched: Mask, target: Samples) -> Floats:
        """The mesh's (v, 3) points, which lie near a mesh, after ICP of the `matched` ones on each cage."""
        rows = np.flatnonzero(matched)
        rows = rows[:: 1 + len(rows) // MOST_PROBES]
        for blend in self.blends:
            gather = blend[rows].T
            for _ in range(STEPS):
                normals = Mesh(points, faces).normals[rows]
                gaps, partners = target.partners(points[rows], normals)
                usual = gather.T @ (gather @ gaps / (gather.sum(axis=1) + 1e-100)) + 1e-100
                metrics = plane_metrics(normals, target.normals[partners], self.mesh.mass[rows], gaps / usual)
                stiffness = (gather @ metrics.reshape(-1, 9)).reshape(-1, 3, 3)
                stiffness += DAMPING * self.mesh.mass.mean() * np.eye(3)
                forces = gather @ dots(metrics, (target.points[partners] - points[rows])[:, None])
                points = points + blend @ np.linalg.solve(stiffness, forces[..., None])[..., 0]
        return points


def fine_images(found: Correspondence, target: Samples) -> Floats:
    """(v, 3) a map's images, evened out and fitted to the target's full resolution.

    Where the target has no surface, they are estimates. They stay the map's for a cloud, a very large
    source, a mere copy, or another pose.
    """
    images, matched, source = found.points, found.matched, Locator(found.source)
    if not matched.all():
        images[~matched] = estimate_images(found, found.source.vertices[~matched])
    points = (MIRROR if found.mirrored else 1) * found.source.vertices
    is_unfit = found.source.is_cloud or found.target.is_cloud or len(points) > MOST_VERTICES
    if is_unfit or not COPY < procrustes_distance(points, images) <= POSED:
        return images
    used, faces = np.unique(outward_faces(source.mesh), return_inverse=True)
    if matched[used].any():
        landed = found.pull(target.locator.vertex_normals, fill=0.0)[used]
        images[used] = _fit_mesh(Mesh(points[used], faces.reshape(-1, 3)), images[used], landed, target)
    return images[source.labels]


def _fit_mesh(mesh: Mesh, images: Floats, landed: Floats, target: Samples) -> Floats:
    """`landed` holds the target's (v, 3) normals at the images, and zeros for those that are estimates."""
    matched, faces = lengths(landed) > 0, mesh.faces
    cages = Cages.of(Mesh(fit_similarity(mesh.points, images, mesh.mass)(mesh.points), faces))
    # The mesh keeps its own small features for ICP to line up. The map has pressed them flat on the target.
    points = cages.towards(images, slack=SLACK * rms_radius(images))
    if mesh.mass @ dots(Mesh(points, faces).normals, landed) < 0:  # a mirror image, or a sheet's other face
        faces = faces[:, ::-1]
    points = cages.fit(points, faces, matched, target)
    seeds = target.spots.vertices[target.partners(points, Mesh(points, faces).normals)[1]]
    on_target = target.locator.walk(points, seeds).sample(target.locator.shape.vertices)
    return np.where(matched[:, None], on_target, points)
