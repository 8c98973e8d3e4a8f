import igl
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from simple_shapes import mesh_of

from homolog.generated.head import HeadPart, head_scan, head_template
from homolog.geometry.cleaning import components, twin_corners
from homolog.geometry.mesh import Mesh, lengths


@pytest.fixture(scope="module")
def template():
    return head_template(vertices=3000)


def crossing_faces(mesh):
    """The faces that an edge of the same mesh passes through."""
    middles = mesh.points[mesh.faces].mean(axis=1)
    faces = KDTree(middles).query(mesh.points[mesh.edges].mean(axis=1), 30)[1].ravel()
    edges = mesh.edges.repeat(30, axis=0)
    apart = (edges[:, :, None] != mesh.faces[faces][:, None]).all(axis=(1, 2))
    faces, edges = faces[apart], edges[apart]
    (start, end), (a, b, c) = mesh.points[edges.T], mesh.points[mesh.faces[faces].T]

    def side(p, q, r, s):
        return np.sign(np.einsum("ij,ij->i", np.cross(q - p, r - p), s - p))

    within = np.abs(side(start, end, a, b) + side(start, end, b, c) + side(start, end, c, a)) == 3
    return np.unique(faces[within & (side(a, b, c, start) * side(a, b, c, end) < 0)])


def test_the_template_is_a_skin_open_at_its_base_and_four_closed_pieces(template):
    mesh = mesh_of(template.shape)
    piece = components(len(mesh.points), mesh.edges)
    assert len(mesh.points) == pytest.approx(3000, rel=0.1)
    assert (piece.max() + 1, len(mesh.points) - len(mesh.edges) + len(mesh.faces)) == (5, 1 + 4 * 2)
    assert set(template.parts[piece == piece[0]]) == {HeadPart.SKIN, HeadPart.MOUTH_BAG, HeadPart.SOCKETS}
    assert np.ptp(mesh.points[mesh.on_boundary, 1]) == 0
    assert not twin_corners(mesh)[2].any()
    volumes = np.einsum("ij,ij->i", mesh.area_vectors, mesh.points[mesh.faces[:, 0]])
    assert (np.bincount(piece[mesh.faces[:, 0]], volumes) > 0).all()
    assert len(crossing_faces(mesh)) == 0


@pytest.mark.parametrize(("seed", "jaw"), [(1, 0.0), (2, 1.0)])
def test_the_true_skin_lies_on_the_scan_and_the_inner_parts_do_not(template, seed, jaw):
    scan = head_scan(template, seed=seed, jaw=jaw, vertices=4000)
    gaps = np.sqrt(igl.point_mesh_squared_distance(scan.truth, scan.shape.vertices, scan.shape.faces)[0])
    assert gaps[scan.scanned].mean() < 0.3
    assert np.median(gaps[template.parts == HeadPart.SOCKETS]) > 2
    assert np.median(gaps[~scan.scanned & ~scan.inner]) > 20
    assert len(crossing_faces(Mesh(scan.truth, template.shape.faces))) == 0


def test_the_lower_teeth_follow_the_jaw_rigidly_and_the_upper_ones_stay(template):
    scan = head_scan(template, seed=0, jaw=1.0, vertices=2000)
    rest, posed = template.shape.vertices, (scan.truth - scan.motion[:3, 3]) @ scan.motion[:3, :3]
    lower = template.parts == HeadPart.LOWER_TEETH
    np.testing.assert_allclose(pdist(posed[lower]), pdist(rest[lower]), atol=1e-9)
    assert lengths(posed - rest)[lower].min() > 10
    assert (
        lengths(posed - rest)[np.isin(template.parts, [HeadPart.UPPER_TEETH, HeadPart.EYEBALLS])].max() < 1e-9
    )
