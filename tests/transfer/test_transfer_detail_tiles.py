import numpy as np
from simple_shapes import grid

import homolog
from homolog.cli.main import main


def test_each_udim_tile_gets_a_normal_map(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flat = grid(5, 3, width=2.0)
    homolog.save(homolog.Shape(flat.vertices, flat.faces, uv=flat.vertices[flat.faces][..., :2]), "mesh.obj")
    np.savetxt("map.txt", np.arange(15), fmt="%d")
    assert main(["transfer", "map.txt", "mesh.obj", "mesh.obj", "--normal-map", "n.png", "--size", "16"]) == 0
    assert len(list(tmp_path.glob("n_*.png"))) == 2
