"""Inputs as scanners and artists make them: hollow, trimmed, capped, mirrored, sparse, with inner parts."""

import numpy as np
import pytest
from simple_shapes import creature, cut, joined, mesh_of, rotation, sphere

import homolog
from homolog import Shape
from homolog.generated.figures import Specimen, specimen, true_map
from homolog.generated.head import HeadPart, head_scan, head_template
from homolog.generated.kinds import BONE, HAND
from homolog.geometry.alignment import fit_similarity, principal_axes
from homolog.geometry.caps import cap_faces
from homolog.geometry.cleaning import pieces
from homolog.geometry.mesh import lengths
from homolog.geometry.proxy import fill_holes, join_pieces
from homolog.geometry.spots import random_spots
from homolog.geometry.surface import Clean, prepare
from homolog.metrics.geodesic import geodesic_errors

ONE, OTHER = (specimen(BONE, build=build, vertices=1200, seed=build) for build in (1, 2))
ALONG = principal_axes(ONE.rest)[:, 0]
HEAD = head_template(vertices=3000)


def error(points, source, target):
    """The mean straight distance from the truth × 100, on a target of unit area."""
    misses = lengths(points - target.shape.vertices[true_map(source, target)])
    return 100 * np.mean(misses) / np.sqrt(mesh_of(target.shape).area)


def hollow(shape):
    mesh = mesh_of(shape)
    return joined(shape, Shape(mesh.points - 0.012 * np.sqrt(mesh.area) * mesh.normals, mesh.faces))


def test_the_interior_is_cavities_pockets_and_sunken_pieces_but_no_contact():
    clean = Clean.of(HEAD.shape)
    is_inner = HEAD.inner[clean.mesh.faces].all(axis=1)
    areas = clean.mesh.face_areas
    assert areas @ (clean.interior & is_inner) > 0.85 * (areas @ is_inner)
    assert areas @ (clean.interior & ~is_inner) < 0.01 * areas.sum()
    ball = sphere(3)
    assert not Clean.of(
        joined(ball, ball.with_vertices(ball.vertices + np.array([1.7, 0, 0])))
    ).interior.any()


@pytest.mark.parametrize("method", [homolog.match, homolog.wrap])
def test_an_inner_wall_attracts_nothing(method):
    found = method(ONE.shape, hollow(OTHER.shape))
    found = getattr(found, "correspondence", found)
    assert found.indices.max() < len(OTHER.rest) and found.matched.mean() > 0.97
    assert not found.inverse().matched[len(OTHER.rest) :].any()
    assert error(np.nan_to_num(found.points), ONE, OTHER) < 3


@pytest.mark.parametrize("capped", [False, True])
def test_what_a_broken_bone_lacks_gets_no_match(capped):
    limit, length = np.quantile(OTHER.rest @ ALONG, 0.7), np.ptp(OTHER.rest @ ALONG)
    mesh = mesh_of(cut(OTHER, limit > OTHER.rest @ ALONG).shape)
    closed = fill_holes(mesh, 1000)
    assert np.array_equal(cap_faces(closed), np.arange(len(closed.faces)) >= len(mesh.faces))
    mesh = closed if capped else mesh
    found, beyond = (
        homolog.match(ONE.shape, Shape(mesh.points, mesh.faces)),
        (ONE.rest @ ALONG - limit) / length,
    )
    assert found.matched[beyond < -0.05].mean() > 0.98 and not found.matched[beyond > 0.08].any()


def test_two_scans_of_a_limb_are_not_stretched_rim_to_rim():
    def limb(subdivisions, height):
        x, y, z = sphere(subdivisions).vertices.T
        points = np.column_stack([x * (1 - 0.2 * z) + 0.5 * z**2, 0.8 * y + 0.3 * np.sin(3 * z), 4 * z])
        return cut(Specimen(Shape(points, sphere(subdivisions).faces), points), z > height)

    short, long = limb(4, 0.05), limb(4, -0.35)
    moved = long.shape.with_vertices(7 * long.shape.vertices @ rotation(1))
    for points in (homolog.match(short.shape, moved).points, homolog.wrap(short.shape, moved).vertices):
        assert lengths(points @ rotation(1).T / 7 - short.rest).mean() < 0.05


def test_the_side_is_found_and_stored(tmp_path):
    right = Specimen(OTHER.shape.with_vertices(OTHER.shape.vertices * [1, -1, 1]), OTHER.rest)
    found, wrapped = homolog.match(ONE.shape, right.shape), homolog.wrap(ONE.shape, right.shape)
    assert found.mirrored and wrapped.mirrored and not homolog.match(ONE.shape, OTHER.shape).mirrored
    assert max(error(found.points, ONE, right), error(wrapped.vertices, ONE, right)) < 2.5
    found.save(tmp_path / "map.npz")
    assert homolog.load_map(tmp_path / "map.npz", ONE.shape, right.shape).mirrored


def test_a_symmetric_body_in_a_mirrored_pose_is_not_mirrored():
    source, other = creature(1, 1500), creature(1, 1800)
    flip = np.array([-1, 1, 1])
    target = Specimen(other.shape.with_vertices(other.shape.vertices * flip), other.rest * flip)
    found = homolog.match(source.shape, target.shape)
    assert not found.mirrored and error(found.points, source, target) < 3


def test_doubts_say_where_and_what_to_try():
    found = homolog.match(creature().shape, ONE.shape)
    assert found.doubtful and all("vertex" in doubt and "landmark" in doubt for doubt in found.doubts)
    assert found.doubts and homolog.match(ONE.shape, OTHER.shape).doubts == ()


def test_a_cloud_too_sparse_to_triangulate_is_matched():
    source, target = creature(1, 1500), creature(2, 1800)
    spots = random_spots(mesh_of(target.shape), 900, np.random.default_rng(0))
    assert (
        error(homolog.match(source.shape, Shape(spots.sample(target.shape.vertices))).points, source, target)
        < 5
    )


def test_cracks_are_welded_and_many_pieces_are_joined():
    corners = ONE.shape.vertices[ONE.shape.faces]
    shrunk = (0.98 * corners + 0.02 * corners.mean(axis=1, keepdims=True)).reshape(-1, 3)
    assert len(prepare(Shape(shrunk, np.arange(len(shrunk)).reshape(-1, 3))).full.points) < 1.02 * len(
        ONE.rest
    )
    ball = sphere(0)
    lattice = joined(*(ball.with_vertices(ball.vertices + 3 * np.array(at)) for at in np.ndindex(7, 7, 7)))
    tied = join_pieces(mesh_of(lattice))
    assert pieces(tied).max() == 0 and tied.graph.data.max() < 3


@pytest.mark.parametrize(("person", "jaw"), [(1, 0.0), (2, 0.6)])
def test_a_head_lands_on_a_scan_and_its_inner_parts_stay_whole_inside(person, jaw):
    scan = head_scan(HEAD, seed=person, jaw=jaw, vertices=4000)
    wrapped = homolog.wrap(HEAD.shape, scan.shape)
    misses = lengths(wrapped.vertices - scan.truth)
    assert wrapped.failure is None and misses[scan.scanned].mean() < 2.5 and misses[scan.inner].mean() < 5
    assert not wrapped.correspondence.matched[HEAD.parts >= HeadPart.EYEBALLS].any()
    eye = (HEAD.parts == HeadPart.EYEBALLS) & (HEAD.shape.vertices[:, 0] > 0)
    rest, moved = HEAD.shape.vertices[eye], wrapped.vertices[eye]
    assert lengths(fit_similarity(rest, moved)(rest) - moved).max() < 1e-6


def test_a_shut_mouth_opens_to_meet_the_hole_in_a_scan():
    scan = head_scan(HEAD, seed=0, jaw=1.0, vertices=6000)
    rest, moved = (
        HEAD.shape.vertices,
        lengths(scan.truth - scan.motion[:3, 3] - HEAD.shape.vertices @ scan.motion[:3, :3].T),
    )
    lower_lip = ~scan.inner & (moved > 0.6 * moved.max()) & (rest[:, 2] > rest[:, 2].max() - 35)
    misses = lengths(homolog.wrap(HEAD.shape, scan.shape).vertices - scan.truth)
    assert lower_lip.any() and misses[lower_lip].mean() < 0.25 * moved[lower_lip].mean()


def test_a_face_is_found_on_a_whole_head_and_with_its_size_known():
    scan, rest = head_scan(HEAD, seed=0, vertices=5000), HEAD.shape.vertices
    nose = rest[rest[:, 2].argmax()]
    face = cut(Specimen(HEAD.shape, scan.truth), ~HEAD.inner & (lengths(rest - nose) < 75))
    for same_size in (False, True):
        assert (
            lengths(homolog.wrap(face.shape, scan.shape, same_size=same_size).vertices - face.rest).mean() < 2
        )


def test_fingers_of_very_unlike_lengths_are_not_swapped():
    source, target = (specimen(HAND, pose=n, build=n, spread=0.28, vertices=2500, seed=n) for n in (2, 3))
    assert geodesic_errors(homolog.match(source.shape, target.shape), true_map(source, target)).mean() < 5


def test_a_left_hand_in_another_pose_is_found_to_be_of_the_other_side():
    source, target = (specimen(HAND, pose=n, build=n // 3, vertices=2500, seed=n) for n in (1, 3))
    left = homolog.Shape(source.shape.vertices * [-1, 1, 1], source.shape.faces[:, ::-1])
    found = homolog.match(left, target.shape)
    assert found.mirrored and geodesic_errors(found, true_map(source, target)).mean() < 3
