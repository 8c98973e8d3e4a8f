"""A glTF skin with its animations, fitted to a map's target."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from homolog.errors import ShapeError
from homolog.geometry.shape import Shape
from homolog.io.shapes.gltf.skeleton import fit_skin, vertex_mass
from homolog.io.shapes.gltf.skins import read_skin
from homolog.io.shapes.restyling import restyled
from homolog.maps.correspondence import Correspondence
from homolog.transfer.bridge import fetching
from homolog.transfer.locator import Locator


def carry_skin(found: Correspondence, *, onto: Shape | None = None) -> Shape:
    """The target, or the restyled copy `onto`, with the skeleton, weights and animations of a glTF source.

    The skeleton takes the target's pose, proportions and units. Save the result as `.glb` or `.gltf`.
    """
    skin = read_skin(found.source)
    if skin is None:
        raise ShapeError(f"{found.source.name}: it has no skin to carry; give a skinned glTF or GLB file.")
    back, target = fetching(found), found.target
    skin = replace(skin, weights=fetched_weights(back, skin.weights))
    fitted = fit_skin(
        skin, back.points, target.vertices, vertex_mass(target) * (found.inverse().matched + 1e-6)
    )
    return restyled(onto or target, skin=fitted)


def fetched_weights(back: Correspondence, weights: sparse.csr_array) -> sparse.csr_array:
    """The weights of a complete map's target at its source's vertices, with rows that sum to one.

    A vertex that no bone holds goes with the nearest that one does.
    """
    spots, totals = back.forward.spots, weights.sum(axis=1)
    donors = Locator(back.target).nearest_among(totals > 0)[spots.corners]
    shares = np.maximum(spots.weights, 0)
    shares /= shares.sum(axis=1, keepdims=True) * totals[donors]
    blend = sparse.csr_array(
        (shares.ravel(), donors.ravel(), np.arange(0, donors.size + 1, 3)), (len(donors), len(totals))
    )
    return blend @ weights
