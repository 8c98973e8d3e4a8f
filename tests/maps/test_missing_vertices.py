import numpy as np
from transfer.rigged_tube import tube

from homolog import Correspondence, Shape, load_map, transfer

WHOLE = tube(12, 12)
DAMAGED = Shape(np.where(np.arange(144)[:, None] == 50, np.nan, WHOLE.vertices), WHOLE.faces)


def test_a_missing_vertex_has_no_partner_and_is_none(tmp_path):
    Correspondence.from_indices(DAMAGED, WHOLE, range(144)).save(tmp_path / "map.npz")
    for found in (load_map(tmp_path / "map.npz", DAMAGED, WHOLE), transfer.overlay(DAMAGED, WHOLE)):
        assert np.flatnonzero(~found.matched).tolist() == [50] and found.confidence[50] == 0
        assert 50 not in found.inverse().indices
        assert np.isfinite(transfer.carry_weights(found.inverse(), np.ones((144, 1)))).all()
