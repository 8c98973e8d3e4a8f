import numpy as np
import pytest
from simple_shapes import creature, mesh_of, rotation

import homolog
from homolog.cli.main import main
from homolog.errors import MapError
from homolog.generated.figures import true_map
from homolog.geometry.mesh import lengths, unit
from homolog.maps.correspondence import Correspondence
from homolog.transfer.offsets import carry_offsets


@pytest.mark.parametrize("hand", [1, -1])
def test_offsets_follow_a_turned_scaled_or_mirrored_copy_exactly(hand):
    shape, motion = creature().shape, 40 * rotation(3) * hand
    found = Correspondence.from_indices(
        shape, shape.with_vertices(shape.vertices @ motion + 7), np.arange(len(shape.vertices))
    )
    offsets = np.random.default_rng(0).normal(size=(len(shape.vertices), 2, 3))
    carried = carry_offsets(found, offsets.reshape(-1, 6))
    np.testing.assert_allclose(carried, (offsets @ motion).reshape(-1, 6), atol=1e-6)


def test_a_swelling_still_points_outwards_in_another_pose():
    source, target = creature(1), creature(2)
    found = Correspondence.from_indices(source.shape, target.shape, true_map(source, target))
    normals, wanted = mesh_of(source.shape).normals, mesh_of(target.shape).normals
    carried = carry_offsets(found, normals)
    assert (
        lengths(unit(carried) - wanted).mean() < 0.6 * lengths(found.inverse().pull(normals) - wanted).mean()
    )
    assert np.median(lengths(carried)) == pytest.approx(1, abs=0.05)
    with pytest.raises(MapError, match="x, y and z"):
        carry_offsets(found, normals[:, :2])


def test_the_command_scales_offsets_with_the_receiver(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shape = creature().shape
    homolog.save(shape, "small.ply")
    homolog.save(shape.with_vertices(2 * shape.vertices), "large.ply")
    np.savetxt("map.txt", np.arange(len(shape.vertices)), fmt="%d")
    np.save("smile.npy", shape.vertices)
    assert (
        main(["transfer", "map.txt", "small.ply", "large.ply", "--offsets", "smile.npy", "-o", "out.npy"])
        == 0
    )
    np.testing.assert_allclose(np.load("out.npy"), 2 * shape.vertices, atol=1e-5)
