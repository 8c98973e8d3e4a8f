"""What the user has asked to hold exactly, imposed on a finished fit: landmarks and rigid parts."""

from dataclasses import replace

from homolog.arrays import Mask
from homolog.io.landmarks.ties import Ties
from homolog.registration.hierarchy import MIRROR
from homolog.registration.pair import Pair
from homolog.wrapping.blending import Membrane, Placing
from homolog.wrapping.exact_landmarks import with_landmarks_met, without_spikes
from homolog.wrapping.result import Wrapped
from homolog.wrapping.rigid_parts import with_rigid_parts


def with_last_steps(
    wrapped: Wrapped, pair: Pair, *, pinned: Mask, rigid: Mask, ties: Ties | None = None
) -> Wrapped:
    """The fit with its `ties` met and its (n_file,) `rigid` parts rigid. Pins come first, and ties last.

    A landmark that the others contradict is not met, since that would tear the mesh.
    """
    found, template = wrapped.correspondence, pair.source.surface
    if ties is None and not rigid.any():
        return wrapped
    membrane, placing = Membrane.of(template.clean), Placing.of(wrapped.vertices, found, pair.target.surface)
    afloat = membrane.to_file(membrane.to_nodes(~placing.on_scan))  # the copies on a seam must move alike
    placing = replace(placing, on_scan=placing.on_scan & ~afloat)
    rest = template.shape.vertices * (MIRROR if wrapped.mirrored else 1)
    if ties is not None:
        ties = ties.without(found.settings.get("disputed_landmarks", []))
        placing = without_spikes(placing, membrane, rest, ties.pairs[:, 0], pinned)
        placing = with_landmarks_met(placing, membrane, ties, pinned)
    if rigid.any():
        placing = with_rigid_parts(placing, membrane, rest, rigid, pinned)
        placing = placing if ties is None else with_landmarks_met(placing, membrane, ties, pinned | rigid)
    return replace(wrapped, vertices=placing.vertices, correspondence=placing.found)
