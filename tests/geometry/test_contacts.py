"""Cutting a proxy where limbs are fused, and orienting one that a twisted join has made one-sided."""

import itertools

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from simple_shapes import creature, mesh_of, sphere

import homolog
from homolog.generated.damage import damaged
from homolog.generated.figures import specimen, true_map
from homolog.generated.kinds import CREATURE
from homolog.generated.solids import Capsule, surface_mesh
from homolog.geometry.cleaning import components
from homolog.geometry.contacts import cut_contacts
from homolog.geometry.geodesics import distances_from
from homolog.geometry.surface import prepare
from homolog.metrics.geodesic import geodesic_errors


def test_a_ring_of_two_touching_knobs_is_cut_between_them_and_not_at_a_thinner_neck():
    corners = [(0.24, 1, 0), (1, 1, 0), (1, -1, 0), (-1, -1, 0), (-1, 1, 0), (-0.24, 1, 0)]
    bars = [Capsule(one, other, (0.13, 0.13)) for one, other in itertools.pairwise(corners)]
    knobs = [Capsule(end, end, (0.28, 0.28), blend=0.02) for end in (corners[0], corners[-1])]
    mesh = surface_mesh(bars + knobs, vertices=3000, seed=0)
    surface = prepare(homolog.Shape(mesh.points, mesh.faces))
    cut, count = cut_contacts(surface).proxy, len(surface.proxy.points)
    np.testing.assert_array_equal(cut.points[cut.faces], surface.proxy.points[surface.proxy.faces])
    np.testing.assert_array_equal(cut.points[:count], surface.proxy.points)
    seam = surface.centre + surface.scale * cut.points[count:]
    assert np.abs(seam[:, 0]).max() < 0.08 and seam[:, 1].min() > 0.7
    before, after = (
        distances_from(each.graph, np.arange(0, count, 50)).max() for each in (surface.proxy, cut)
    )
    assert after > 1.7 * before


@pytest.mark.parametrize("kind", ["soup", "non_manifold_edges", "separate_parts"])
def test_other_damage_is_no_contact(kind):
    surface = prepare(damaged(creature().shape, kind).shape)
    assert cut_contacts(surface) is surface


def test_a_handle_without_a_crease_is_left_whole():
    torus = trimesh.creation.torus(1.0, 0.4, 48, 24)
    surface = prepare(homolog.Shape(torus.vertices, torus.faces))
    assert cut_contacts(surface) is surface


@pytest.mark.parametrize("pose", [3, 5])
def test_fused_limbs_are_matched(pose):
    source, target = (specimen(CREATURE, pose=n, build=n, seed=n, vertices=1500) for n in (pose, 20))
    fused = damaged(source.shape, "fused_limbs")
    found = homolog.match(fused.shape, target.shape)
    assert geodesic_errors(found, true_map(source, target)[fused.origin]).mean() < 2.5


def test_a_twisted_join_leaves_the_rest_facing_outwards():
    mesh = mesh_of(creature().shape)
    (a, b, c), (d, e, f) = mesh.faces[[0, mesh.points[mesh.faces[:, 0], 1].argmax()]]
    tube = [(a, b, d), (b, e, d), (b, c, e), (c, f, e), (c, a, f), (a, d, f)]
    rest = mesh.faces[
        ~np.isin(mesh.faces, [a, b, c]).all(axis=1) & ~np.isin(mesh.faces, [d, e, f]).all(axis=1)
    ]
    surface = prepare(homolog.Shape(mesh.points, np.vstack([rest, tube])))
    agreement = np.einsum("ij,ij->i", surface.full.normals[surface.full_vertex], mesh.normals)
    assert np.mean(agreement > 0.9) > 0.98


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.integers(1, 60))
def test_any_tangle_stays_one_connected_mesh_of_the_same_faces(seed, extra):
    rng, ball = np.random.default_rng(seed), sphere(2)
    faces = np.vstack([ball.faces[rng.random(len(ball.faces)) < 0.85], rng.integers(162, size=(extra, 3))])
    surface = prepare(homolog.Shape(ball.vertices, faces))
    cut, proxy = cut_contacts(surface), surface.proxy
    np.testing.assert_array_equal(
        cut.proxy.points[cut.proxy.faces[: len(proxy.faces)]], proxy.points[proxy.faces]
    )
    assert components(len(cut.proxy.points), cut.proxy.edges).max() == 0
    assert len(cut.anchors) == len(cut.proxy.points)


def test_refining_a_true_map_does_not_run_it_across_a_contact():
    source, target = (specimen(CREATURE, pose=n, build=n, seed=n, vertices=1500) for n in (3, 20))
    fused = damaged(source.shape, "fused_limbs")
    truth = true_map(source, target)[fused.origin]
    assert geodesic_errors(homolog.refine(fused.shape, target.shape, truth), truth).mean() < 2.5
