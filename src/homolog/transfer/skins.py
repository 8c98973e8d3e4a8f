"""A glTF skin with its animations, fitted to a map's target."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices
from homolog.errors import ShapeError
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.shape import Shape
from homolog.io.shapes.gltf.skins import Skin, read_skin
from homolog.io.shapes.restyling import restyled
from homolog.maps.correspondence import Correspondence
from homolog.transfer.bridge import fetching
from homolog.transfer.ground import Ground
from homolog.transfer.overlaying import closest_rotation, similarity

INERTIA = 1e-5  # the pull of a parent's turn, which decides for a bone that holds next to nothing


def carry_skin(found: Correspondence, *, onto: Shape | None = None) -> Shape:
    """The target, or the restyled copy `onto`, with the skeleton, weights and animations of a glTF source.

    The skeleton takes the target's pose, proportions and units. Save the result as `.glb` or `.gltf`.
    """
    skin = read_skin(found.source)
    if skin is None:
        raise ShapeError(f"{found.source.name}: it has no skin to carry; give a skinned glTF or GLB file.")
    back, target = fetching(found), found.target
    skin = replace(skin, weights=fetched_weights(back, skin.weights))
    mass = np.ones(len(target.vertices)) if target.is_cloud else Mesh(target.vertices, target.faces).mass
    fitted = _fitted(skin, back.points, target.vertices, mass * (found.inverse().matched + 1e-6))
    return restyled(onto or target, skin=fitted)


def fetched_weights(back: Correspondence, weights: sparse.csr_array) -> sparse.csr_array:
    """The weights of a complete map's target at its source's vertices, with rows that sum to one.

    A vertex that no bone holds goes with the nearest that one does.
    """
    spots, totals = back.forward.spots, weights.sum(axis=1)
    donors = Ground(back.target).nearest_among(totals > 0)[spots.corners]
    shares = np.maximum(spots.weights, 0)
    shares /= shares.sum(axis=1, keepdims=True) * totals[donors]
    blend = sparse.csr_array(
        (shares.ravel(), donors.ravel(), np.arange(0, donors.size + 1, 3)), (len(donors), len(totals))
    )
    return blend @ weights


def _fitted(skin: Skin, before: Floats, after: Floats, mass: Floats) -> Skin:
    """The skin with each bone moved as its vertices are, from (n, 3) `before` to `after`."""
    whole, holds = similarity(before, after), skin.weights.tocsc()
    members = [
        (holds.indices[a:b], holds.data[a:b])
        for a, b in zip(holds.indptr[:-1], holds.indptr[1:], strict=True)
    ]
    moments = [_moments(before[rows], after[rows], mass[rows] * shares**2) for rows, shares in members]
    spreads = np.sum([spread for _, spread in moments], axis=0)
    scale, turn = np.sqrt(spreads[1] / spreads[0]), closest_rotation(whole[:3, :3])
    whole[:3, :3] = scale * turn
    whole[:3, 3] = np.average(after - before @ whole[:3, :3].T, axis=0, weights=mass)

    motions = np.tile(whole, (len(members) + 1, 1, 1))  # the last is the parent of the roots
    for bone, parent in enumerate(skin.parents):
        pull = INERTIA * spreads[0] * motions[parent, :3, :3]
        motions[bone, :3, :3] = scale * closest_rotation(moments[bone][0] + pull)
    bones = skin.bones.copy()
    for bone, parent in enumerate(skin.parents):
        joint, near = skin.bones[bone, :3, 3], [each for each in (bone, parent) if each >= 0]
        place = _joint(joint, [(*members[each], motions[each]) for each in near], before, after, mass)
        if place is None:
            place = (motions[parent] @ skin.bones[bone])[:3, 3]
        motions[bone, :3, 3] = place - motions[bone, :3, :3] @ joint
        bones[bone] = motions[bone] @ skin.bones[bone]
    return replace(skin, bones=bones, frame=whole @ skin.frame)


def _moments(before: Floats, after: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The (3, 3) covariance of weighted points with their new places, and the spread of each."""
    old, new = (each - weights @ each / (weights.sum() or 1.0) for each in (before, after))
    return (new * weights[:, None]).T @ old, np.array([weights @ lengths(each) ** 2 for each in (old, new)])


def _joint(
    joint: Floats, bones: list[tuple[Indices, Floats, Floats]], before: Floats, after: Floats, mass: Floats
) -> Floats | None:
    """Where the vertices round a joint put it, given its bones' vertices, weights and motions; or None."""
    rows = np.concatenate([rows for rows, _, _ in bones])
    if not len(rows):
        return None
    guesses = np.vstack(
        [after[rows] + (joint - before[rows]) @ motion[:3, :3].T for rows, _, motion in bones]
    )
    gaps = lengths(before[rows] - joint)
    closeness = 1 / (1 + (gaps / (np.quantile(gaps, 0.2) or 1.0)) ** 4)
    say = np.concatenate([shares for _, shares, _ in bones]) * mass[rows] * closeness
    return say @ guesses / say.sum() if say.any() else None
