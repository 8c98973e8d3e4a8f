"""Our own versions of the garment paper's rivals. None is its authors' code, and none uses colour.

Each takes the posed template and the scan, in metres, and one setting that `rivals.py` tunes. It returns
the template's (n, 3) vertices on the scan.
"""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import expit

from homolog.geometry.arap import Arap
from homolog.geometry.cleaning import outward_faces
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.neighbors import nearest
from homolog.geometry.solver import factorize
from homolog.geometry.spots import closest_spots
from homolog.spectral.basis import mesh_basis
from homolog.spectral.laplacian import laplacian


def deformation_pyramid(posed: Mesh, scan: Mesh, first_octave: float) -> np.ndarray:
    """Neural Deformation Pyramid (Li and Harada 2022), with its authors' sizes, step and stopping rule.

    Nine small networks are fitted in turn under the unsquared Chamfer distance. Each sees the points at
    twice the frequency of the one before, and gives each a rigid motion.
    """
    import torch

    torch.manual_seed(0)
    rng, centre = np.random.default_rng(0), scan.points.mean(axis=0)
    points, goal = (
        torch.tensor(rng.permutation(mesh.points - centre)[:2000], dtype=torch.float32)
        for mesh in (posed, scan)
    )
    everything, tree = torch.tensor(posed.points - centre, dtype=torch.float32), KDTree(goal)

    def moved(network, frequency, x):
        turn, shift = (
            1e-3 * network(torch.cat([torch.sin(frequency * x), torch.cos(frequency * x)], 1))
        ).split(3, 1)
        angle, swing = turn.norm(dim=1, keepdim=True) / torch.pi, torch.linalg.cross(turn, x)
        return (
            x + angle.sinc() * swing + (angle / 2).sinc() ** 2 / 2 * torch.linalg.cross(turn, swing) + shift
        )

    for level in range(1, 10):
        hidden = [torch.nn.Linear(width, 128) for width in (6, 128, 128)]
        network = torch.nn.Sequential(
            *(m for each in hidden for m in (each, torch.nn.ReLU())), torch.nn.Linear(128, 6)
        )
        optimizer, frequency = torch.optim.Adam(network.parameters(), 0.01), 2.0 ** (level + first_octave)
        before, stalls = np.inf, 0
        for _ in range(500):
            now = moved(network, frequency, points)
            there, back = tree.query(now.detach())[1], KDTree(now.detach()).query(goal)[1]
            loss = (now - goal[there]).norm(dim=1).mean() + (now[back] - goal).norm(dim=1).mean()
            stalls, before = stalls + (abs(before - loss.item()) < 1e-3 * before), loss.item()
            if stalls >= 15:
                break
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            points, everything = (moved(network, frequency, each) for each in (points, everything))
    return everything.numpy() + centre


def clothcap(posed: Mesh, scan: Mesh, coupling: float) -> np.ndarray:
    """The single-garment alignment of ClothCap (Pons-Moll et al. 2017), with the body's pose held fixed.

    Its terms are a Geman-McClure distance from the scan to the surface, the distance between the two
    boundaries, edges coupled to the posed template's, a Laplacian, and a smooth boundary. We add the
    distance from the surface to the scan, and lower the coupling to its final value as the fit settles.
    """
    count, rim, their_rim = (
        len(posed.points),
        np.flatnonzero(posed.on_boundary),
        scan.points[scan.on_boundary],
    )
    edges, ring = (_graph_laplacian(each, count) for each in (posed.edges, posed.open_edges))
    smooth = 0.02 * edges @ edges / 36 + ring @ ring
    points, tree, eye = posed.points, KDTree(scan.points), sparse.eye_array(count, format="csr")
    for stiffness, reach in zip(np.geomspace(300, coupling, 40), np.geomspace(0.1, 0.02, 40), strict=True):
        spots = closest_spots(Mesh(points, posed.faces), scan.points, KDTree(points).query(scan.points)[1])
        onto = sparse.csr_array(
            (spots.weights.ravel(), spots.corners.ravel(), np.arange(0, spots.corners.size + 1, 3)),
            (len(scan.points), count),
        )
        terms = [
            (onto, scan.points, count / len(scan.points)),
            (eye, closest_spots(scan, points, tree.query(points)[1]).sample(scan.points), 1.0),
            (eye[rim], their_rim[KDTree(their_rim).query(points[rim])[1]], 3.0),
            (eye[rim[KDTree(points[rim]).query(their_rim)[1]]], their_rim, 3.0),
        ]
        system, right = stiffness * edges + smooth, stiffness * edges @ posed.points
        for rows, goals, weight in terms:
            trusted = rows.T * (weight / (1 + (lengths(rows @ points - goals) / reach) ** 2) ** 2)
            system, right = system + trusted @ rows, right + trusted @ goals
        points = factorize(system).solve(right)
    return points


def _graph_laplacian(edges: np.ndarray, count: int) -> sparse.csr_array:
    steps = sparse.csr_array(
        (np.tile([1.0, -1.0], len(edges)), edges.ravel(), np.arange(0, edges.size + 1, 2)),
        (len(edges), count),
    )
    return sparse.csr_array(steps.T @ steps)


def smooth_shells(posed: Mesh, scan: Mesh, spectral_weight: float) -> np.ndarray:
    """Smooth Shells (Eisenberger et al. 2020), standing in for Deep Shells, which learns its start.

    Smoothed copies of both shapes, of ever more eigenfunctions, are aligned in the product of spectral
    coordinates, positions and normals. The posed template replaces the Monte Carlo start, and there are
    200 eigenfunctions rather than 500.
    """
    size, centre, rng = np.sqrt(scan.area), scan.points.mean(axis=0), np.random.default_rng(0)
    ours, theirs = (Mesh((m.points - centre) / size, outward_faces(m)) for m in (posed, scan))
    bases = [mesh_basis(mesh, 200) for mesh in (ours, theirs)]
    (phi, psi), mass = (basis.vectors.astype(float) for basis in bases), bases[0].mass
    stiffness = laplacian(ours)[0]
    springs = sparse.csr_array(sparse.diags_array(stiffness.diagonal()) - stiffness)
    some, others = (rng.permutation(len(each))[:4000] for each in (phi, psi))
    here, there = _pairs(ours.points, theirs.points, some, others)
    for k in np.geomspace(6, 200, 24).astype(int):
        shell, goal = (
            basis.vectors
            @ (expit(0.5 * (k - np.arange(basis.k))) * ((basis.mass * mesh.points.T) @ basis.vectors)).T
            for mesh, basis in zip((ours, theirs), bases, strict=True)
        )
        a, b, elastic, moved = phi[:, :k], psi[:, :k], Arap(shell, springs, mass), shell
        left, _, right = np.linalg.svd(b[there].T @ a[here])
        system = a[here].T @ a[here] / len(here) + 0.002 * a.T @ (stiffness @ a)
        for _ in range(3):
            rigid = a.T @ (elastic.forces(elastic.rotations(moved)) - stiffness @ shell)
            moved = shell + a @ np.linalg.solve(
                system, a[here].T @ (goal[there] - shell[here]) / len(here) + 0.002 * rigid
            )
        fade = spectral_weight / np.sqrt(np.maximum(bases[0].values[:k], bases[0].values[1]))
        keys = [
            np.hstack([fade * spectrum, points, 0.04 * Mesh(points, mesh.faces).normals]).astype(np.float32)
            for spectrum, points, mesh in ((a, moved, ours), (b @ left @ right, goal, theirs))
        ]
        here, there = _pairs(*keys, some, others)
    return scan.points[nearest(queries=keys[0], points=keys[1])]


def _pairs(ours: np.ndarray, theirs: np.ndarray, some: np.ndarray, others: np.ndarray) -> tuple:
    """Nearest neighbours both ways between two samples, as matching lists of vertices."""
    there = others[nearest(queries=ours[some], points=theirs[others])]
    back = some[nearest(queries=theirs[others], points=ours[some])]
    return np.concatenate([some, back]), np.concatenate([there, others])


# Each rival, and the four values of its setting that are tried.
RIVALS = {
    "ndp": (deformation_pyramid, (-8, -6, -4, -2)),
    "clothcap": (clothcap, (0.3, 2, 10, 50)),
    "smooth-shells": (smooth_shells, (0.03, 0.1, 0.3, 1)),
}
