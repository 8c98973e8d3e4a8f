"""Opening the template's mouth and eyes to meet the holes that a scan has for them.

Surface over a hole has no partner, so nothing else would draw a shut lip out of an open mouth.
"""

from dataclasses import replace

import numpy as np

from homolog.arrays import Indices
from homolog.geometry.geodesics import nearest_origin
from homolog.geometry.mesh import Mesh
from homolog.geometry.proxy import hole_lengths, holes, opening_areas
from homolog.geometry.spots import Spots
from homolog.registration.fit import Fit

# Lengths and areas are in the template's size.
LONGEST_LOOP = 0.9  # a longer rim is a cut, and not an opening of the shape's own
LEAST_HOLE = 0.001
LIP_WIDTH = 0.08
SHOWN = 0.35  # a lip's edge is where it begins to see this share of the sky
NEAR_RIM = 0.02
PINS = 16  # round each hole


def with_lips_pinned(fit: Fit) -> Fit:
    """The fit, with each opening of the template that lies over a hole of the scan held to its rim."""
    source, target = fit.pair.source, fit.pair.target
    ours, theirs = (
        _small_loops(source.mesh, LONGEST_LOOP),
        _small_loops(target.mesh, LONGEST_LOOP * fit.scale),
    )
    wide = target.mesh.open_edges[opening_areas(target.mesh) > LEAST_HOLE * fit.scale**2, 0]
    if ours.max() < 0 or (theirs[wide] < 0).all():
        return fit
    rim = np.flatnonzero(ours >= 0)
    owner, distance = nearest_origin(source.mesh.graph, rim)
    edge = np.flatnonzero((distance == 0) | ((distance < LIP_WIDTH) & (source.fine.exposure < SHOWN)))
    to_edge, loop = edge[nearest_origin(source.mesh.graph, edge)[0]], ours[rim[owner]]
    forward, backward = fit.vertex_map(), fit.source.vertices[fit.backward.nodes[fit.target.owner]]
    pairs = []
    for hole in np.unique(theirs[wide][theirs[wide] >= 0]):
        around = np.flatnonzero(theirs == hole)
        own = np.bincount(loop[backward[around]]).argmax()
        over = (
            nearest_origin(target.mesh.graph, around)[1][forward[edge[loop[edge] == own]]]
            < NEAR_RIM * fit.scale
        )
        if over.mean() > 0.25 and np.median(distance[backward[around]]) < LIP_WIDTH:
            around = around[loop[backward[around]] == own][:: 1 + len(around) // PINS]
            pairs.append(np.column_stack([to_edge[backward[around]], around]))
    if not pairs:
        return fit
    here, there = map(Spots.at_vertices, np.vstack(pairs).T)
    return replace(fit, pair=replace(fit.pair, source=source.with_pins(here), target=target.with_pins(there)))


def _small_loops(mesh: Mesh, longest: float) -> Indices:
    """For each vertex, the number of the short boundary loop that it is on, or -1."""
    short, numbers = hole_lengths(mesh) < longest, np.full(len(mesh.points), -1)
    numbers[mesh.open_edges[short, 0]] = holes(mesh)[0][short]
    return numbers
