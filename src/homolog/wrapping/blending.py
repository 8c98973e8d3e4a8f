"""Moving some of a wrapped template, so that what is round it follows smoothly and stays on the scan."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import lazy
from homolog.geometry.geodesics import nearest_origin
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.spots import Spots, closest_spots
from homolog.geometry.surface import Clean, Surface
from homolog.maps.correspondence import Correspondence, Direction
from homolog.spectral.laplacian import laplacian

LEAST_REACH = 0.04  # of the square root of the template's area
REACH = 6.0  # a displacement fades out over this many times its length, which keeps the stretch low
ON_SCAN = 1e-6  # of the square root of the scan's area


@dataclass(frozen=True, eq=False)
class Membrane:
    """The whole template at rest, welded and of unit area. Its vertices are called nodes.

    Attributes:
        nodes: (n_file,) each vertex's node; for one with no face, the number of nodes.
        vertices: for each node, one of its vertices.
    """

    mesh: Mesh
    nodes: Indices
    vertices: Indices

    @staticmethod
    def of(clean: Clean) -> "Membrane":
        used, part = np.unique(clean.mesh.faces), clean.mesh.part(clean.mesh.faces)
        nodes = np.full(len(clean.labels), len(used))
        nodes[used] = np.arange(len(used))
        return Membrane(Mesh(part.points / np.sqrt(part.area), part.faces), nodes[clean.labels], used)

    @lazy
    def bending(self) -> sparse.csr_array:
        """The energy of a displacement: its squared Laplacian, and a trace of its size for loose pieces."""
        stiffness, mass = laplacian(self.mesh)
        mass = np.maximum(mass, 1e-2 * np.median(mass))
        return sparse.csr_array(
            stiffness @ sparse.diags_array(1 / mass) @ stiffness + sparse.diags_array(mass)
        )

    def to_nodes(self, marked: Mask) -> Mask:
        """The nodes that have any of the (n_file,) marked vertices."""
        return np.bincount(self.nodes, marked, len(self.vertices) + 1)[:-1] > 0

    def to_file(self, values: np.ndarray) -> np.ndarray:
        """The nodes' values for each vertex. One with no face gets zero."""
        return np.insert(values, len(values), 0, axis=0)[self.nodes]

    def near(self, origins: Indices, reaches: Floats) -> Mask:
        """Which nodes are within the reach of an origin, along the surface. Reaches are rounded up."""
        rungs = np.ceil(3 * np.log2(reaches))
        found = np.zeros(len(self.vertices), bool)
        for rung in np.unique(rungs):
            found |= nearest_origin(self.mesh.graph, np.unique(origins[rungs == rung]))[1] < 2 ** (rung / 3)
        return found

    def reaches(self, origins: Indices, shifts: Floats) -> Floats:
        """How far round those nodes to spread displacements of such lengths."""
        return np.maximum(np.maximum(REACH * shifts, LEAST_REACH), 4 * self.spacing[origins])

    @lazy
    def spacing(self) -> Floats:
        """The longest edge of each node."""
        return self.mesh.graph.max(axis=1).toarray().ravel()


@dataclass(frozen=True, eq=False)
class Placing:
    """A wrapped template's (n_file, 3) vertices and their map, which are moved together.

    Attributes:
        on_scan: (n_file,) the vertices that have been set down on the scan, and are to stay on it.
    """

    vertices: Floats
    found: Correspondence
    scan: Surface
    on_scan: Mask

    @staticmethod
    def of(vertices: Floats, found: Correspondence, scan: Surface) -> "Placing":
        return Placing(vertices, found, scan, lengths(found.points - vertices) < ON_SCAN * scan.scale)

    def shift(self, shifts: Floats, *, set_down: bool = True) -> "Placing":
        """The vertices after those (n_file, 3) shifts, with their spots. Past the scan's rim they float."""
        vertices, scan, old = self.vertices + shifts, self.scan, self.found.forward
        rows = np.flatnonzero(shifts.any(axis=1) & self.found.matched)
        points = scan.to_working(vertices[rows])
        if scan.shape.is_cloud:
            new = scan.spots_on_shape(points, rows)
        else:
            spots = closest_spots(scan.full, points, scan.full_vertex[old.spots.vertices[rows]])
            new, inside = scan.renumbered(spots), spots.sample(1.0 * scan.full.on_boundary) < 1 - 1e-9
            down = inside & self.on_scan[rows] & set_down
            vertices[rows[down]] = new.sample(scan.shape.vertices)[down]
        forward = Spots(old.spots.faces.copy(), old.spots.corners.copy(), old.spots.weights.copy())
        forward.faces[rows], forward.corners[rows], forward.weights[rows] = (
            new.faces,
            new.corners,
            new.weights,
        )
        found = replace(self.found, forward=Direction(forward, old.confidence))
        return replace(self, vertices=vertices, found=found)
