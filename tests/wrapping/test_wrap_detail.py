"""What steers a wrap below the size of its nodes: texels, fingers, and the template's blend shapes."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from wrap_cases import misses

import homolog
from homolog.cli.main import main
from homolog.generated.figures import Part, specimen
from homolog.generated.head import HeadPart, head_scan, head_template
from homolog.generated.head_files import upright
from homolog.generated.kinds import HAND
from homolog.generated.solids import Capsule
from homolog.generated.textures import speckles, unwrapped
from homolog.geometry.mesh import Mesh
from homolog.geometry.neighbors import nearest
from homolog.geometry.shape import Material
from homolog.geometry.spots import closest_spots
from homolog.io.shapes.gltf.animation import save_animation
from homolog.io.shapes.gltf.morphs import morph_targets
from homolog.io.shapes.restyling import restyled
from homolog.transfer.paint import uv_area
from homolog.transfer.texels import Layout, png
from homolog.wrapping import job

TEXELS = 768


def true_places(source, target):
    ground = Mesh(target.rest, target.shape.faces)
    seeds = nearest(queries=source.rest, points=target.rest)
    return closest_spots(ground, source.rest, seeds).sample(target.shape.vertices)


def painted(each, seed, exposure=1.0, shift=0.0):
    """With a layout of its own, and a pattern that depends only on the place at rest."""
    laid = unwrapped(each.shape, seed=seed)
    image = Layout(laid, np.arange(len(laid.faces)), laid.uv, TEXELS).painted(
        lambda spots: np.rint(255 * exposure * speckles(spots.sample(each.rest) + shift, 70)).astype(np.uint8)
    )
    materials = [Material("skin", texture=png(image))]
    return restyled(laid, materials=materials, face_materials=np.zeros(len(laid.faces), int))


@cache
def two_hands():
    return specimen(HAND, vertices=900), specimen(HAND, pose=2, vertices=1800, seed=1)


def test_two_textures_meet_within_a_texel_whatever_the_exposure(monkeypatch):
    source, target = two_hands()
    template, scan = painted(source, 0), painted(target, 1, exposure=0.7)
    texel = np.sqrt(Mesh(scan.vertices, scan.faces).area / uv_area(scan.uv)) / TEXELS
    error = misses(homolog.wrap(template, scan).vertices, true_places(source, target)).mean()
    monkeypatch.setattr(job, "slide_on_texels", lambda problem, state: state)
    without = misses(homolog.wrap(template, scan).vertices, true_places(source, target)).mean()
    assert error < texel and error < 0.7 * without


def test_an_unrelated_texture_moves_nothing(monkeypatch):
    source, target = two_hands()
    template, scan = painted(source, 0), painted(target, 1, shift=3.3)
    fit = homolog.wrap(template, scan)
    monkeypatch.setattr(job, "slide_on_texels", lambda problem, state: state)
    assert np.array_equal(fit.vertices, homolog.wrap(template, scan).vertices)


def body(*, fused):
    """A large trunk with two plain limbs, and a third that ends in four small fingers or in a mitten."""

    def limb(name, end, radius):
        return Part(
            name, "trunk", (Capsule((0, 0.2, 0), end, (1.4 * radius, radius)),), (-15,) * 3, (15,) * 3
        )

    fingers = [
        Part(
            f"finger {number}",
            "arm",
            (
                Capsule(
                    (1.5, y, 0), (1.5 + length, 0.2 + 1.9 * (y - 0.2), 0), (0.06 if fused else 0.022,) * 2
                ),
            ),
            (0, -10, -5),
            (0, 10, 5),
        )
        for number, (y, length) in enumerate([(0.11, 0.16), (0.17, 0.25), (0.23, 0.27), (0.29, 0.22)])
    ]
    arm = limb("arm", (1.3, 0.2, 0), 0.07)
    palm = Capsule((1.36, 0.2, 0), (1.44, 0.2, 0), (0.09, 0.12), (0.7, 1, 0.4))
    return (
        Part("trunk", "", (Capsule((0, 0, 0), (0, 0.5, 0.1), (0.42, 0.3)),)),
        limb("leg", (-0.6, -1.3, 0), 0.13),
        limb("tail", (-0.3, 0.3, -1.3), 0.09),
        replace(arm, capsules=(*arm.capsules, palm)),
        *fingers,
    )


def test_each_finger_lands_on_its_own():
    source, target = (specimen(body(fused=False), pose=n, vertices=4000, seed=n) for n in (0, 3))
    errors = misses(homolog.wrap(source.shape, target.shape).vertices, true_places(source, target))
    assert errors[source.rest[:, 0] > 1.58].max() < 0.045  # the next finger is 0.09 away


def test_fingers_that_the_scan_has_fused_keep_their_shape():
    source, target = (
        specimen(body(fused=False), vertices=4000),
        specimen(body(fused=True), pose=3, vertices=3000),
    )
    fit, fingers = homolog.wrap(source.shape, target.shape), source.rest[:, 0] > 1.6
    faces = source.shape.faces[fingers[source.shape.faces].all(axis=1)]
    growth = Mesh(fit.vertices, faces).face_areas / Mesh(source.shape.vertices, faces).face_areas
    assert fit.failure is None and not fit.correspondence.matched[fingers].any()
    assert np.ptp(np.quantile(growth, [0.02, 0.98])) < 0.25


@cache
def head_with_jaw():
    """A template, the offsets that open its jaw, and a scan with the jaw 0.7 open."""
    head = head_template(vertices=2500)
    opened = upright(head_scan(head, seed=0, jaw=1.0, vertices=500)).truth
    return head, opened - head.shape.vertices, head_scan(head, seed=0, jaw=0.7, vertices=2500)


def test_a_blend_shape_opens_the_jaw_and_the_teeth_go_with_it():
    head, jaw, scan = head_with_jaw()
    ears = (np.abs(head.shape.vertices[:, :1]) > 70) * head.shape.vertices * [0.1, 0, 0]
    fit = homolog.wrap(head.shape, scan.shape, blend_shapes=np.hstack([ears, jaw]))
    assert fit.blend_weights == pytest.approx([0, 0.7], abs=0.08)
    assert fit.correspondence.source is head.shape
    assert misses(fit.vertices, scan.truth)[head.parts == HeadPart.LOWER_TEETH].mean() < 1  # 3 mm without


def test_a_gltfs_morph_targets_are_its_blend_shapes_in_track_and_the_command(tmp_path, monkeypatch, capsys):
    head, jaw, scan = head_with_jaw()
    poses = [head.shape.vertices + jaw]
    save_animation(head.shape, poses, tmp_path / "head.glb", names=["jaw"], times=[0.0])
    template = homolog.load(tmp_path / "head.glb")
    assert morph_targets(template)[:, 0] == pytest.approx(jaw, abs=1e-3)
    (frame,) = homolog.track(template, [scan.shape], start=scan.truth)
    assert frame.blend_weights == pytest.approx([0.7], abs=0.08)

    monkeypatch.chdir(tmp_path)
    homolog.save(head.shape, "head.ply")
    homolog.save(scan.shape, "scan.ply")
    np.save("start.npy", scan.truth)
    np.savetxt("jaw.csv", jaw, delimiter=",", header="x,y,z", comments="")
    line = "wrap head.ply scan.ply -o out.ply --start start.npy --blend-shapes jaw.csv"
    assert main(line.split()) == 0 and "1 of 1 in use" in capsys.readouterr().out


@pytest.mark.parametrize("shape", [(5, 3), (None, 4), (None,)])
def test_blend_shapes_of_the_wrong_shape_are_refused(shape):
    head, _, scan = head_with_jaw()
    offsets = np.zeros([side or len(head.parts) for side in shape])
    with pytest.raises(homolog.HomologError, match="give a row for each"):
        homolog.wrap(head.shape, scan.shape, blend_shapes=offsets)


def test_a_texture_of_one_colour_counts_as_none():
    source, target = two_hands()
    grey = [Material("grey", texture=png(np.full((64, 64, 3), 90, np.uint8)))]
    template, scan = (restyled(painted(each, 0), materials=grey) for each in (source, target))
    assert np.array_equal(
        homolog.wrap(template, scan).vertices, homolog.wrap(source.shape, target.shape).vertices
    )
