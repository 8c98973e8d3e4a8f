"""Giving the parts that are marked rigid their own shape back."""

from dataclasses import replace

import numpy as np

from homolog.arrays import Floats, Mask
from homolog.geometry.alignment import fit_similarity, size_of
from homolog.geometry.cleaning import components
from homolog.geometry.mesh import lengths
from homolog.geometry.solver import factorize
from homolog.wrapping.blending import Membrane, Placing


def with_rigid_parts(
    placing: Placing, membrane: Membrane, rest: Floats, rigid: Mask, pinned: Mask
) -> Placing:
    """Each connected region of `rigid` as the similarity of its (n_file, 3) `rest` that is nearest its fit.

    Its surroundings follow, and leave the scan as far as a smooth join needs.
    """
    mesh, held = membrane.mesh, membrane.to_nodes(rigid)
    region = membrane.to_file(components(len(held), mesh.edges[held[mesh.edges].all(axis=1)]))
    order = np.flatnonzero(membrane.to_file(held))
    order = order[np.argsort(region[order], kind="stable")]
    mass, places = membrane.to_file(mesh.mass + 1e-30), placing.vertices.copy()
    for members in np.split(order, np.flatnonzero(np.diff(region[order])) + 1) if len(order) else ():
        places[members] = fit_similarity(rest[members], places[members], mass[members])(rest[members])

    shifts, origins = (places - placing.vertices)[membrane.vertices], np.flatnonzero(held)
    size = size_of(places[membrane.vertices], mesh)
    around = membrane.near(origins, membrane.reaches(origins, lengths(shifts[origins]) / size))
    if (free := np.flatnonzero(around & ~held & ~membrane.to_nodes(pinned))).size:
        rows = membrane.bending[free]
        shifts[free] = factorize(rows[:, free]).solve(-(rows @ shifts))
    shifts = np.where(membrane.to_file(held)[:, None], places - placing.vertices, membrane.to_file(shifts))
    return replace(placing, on_scan=placing.on_scan & ~shifts.any(axis=1)).shift(shifts)
