import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from simple_shapes import grid

import homolog
from homolog.generated.detections import write_masks
from homolog.geometry.mesh import Mesh, lengths
from homolog.io.face_labels import read_labels, save_labels
from homolog.scans.coloring import colors_of, labels_from_marks, labels_from_template
from homolog.scans.cutting import cut_out
from homolog.scans.shell import Shell
from homolog.scans.voting import labels_from_masks


def overlap(raw, labels):
    areas = Mesh(raw.shape.vertices, raw.shape.faces).face_areas
    return areas @ (labels & raw.labels) / (areas @ (labels | raw.labels))


@pytest.fixture(scope="module")
def masks(raw, cameras, tmp_path_factory):
    folder = tmp_path_factory.mktemp("masks")
    write_masks(raw, cameras, folder, blot=8)
    return folder


@pytest.fixture(scope="module")
def colors(raw):
    return colors_of(raw.shape)


def test_the_vote_survives_a_tenth_of_wrong_pixels_even_on_triangle_soup(raw, cameras, masks):
    labels = labels_from_masks(raw.shape, masks, cameras)
    assert overlap(raw, labels) > 0.97
    corners = raw.shape.vertices[raw.shape.faces].reshape(-1, 3)
    soup = homolog.Shape(corners, np.arange(len(corners)).reshape(-1, 3))
    assert overlap(raw, labels_from_masks(soup, masks, cameras)) > 0.97


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda images: [image[::2, ::2] for image in images], "but its camera is 256 × 256"),
        (lambda images: [0 * image for image in images], "selection is empty"),
        (lambda images: [255 - image for image in images], "background is marked"),
        (lambda images: [np.roll(image, 70, axis=1) for image in images], "don't fit the cameras"),
        (lambda images: [image // 255 * 5 + np.eye(256, dtype=np.uint8) for image in images], "--class"),
        (lambda images: [*images, images[0]], "no camera of its own"),
    ],
)
def test_masks_that_do_not_fit_are_refused_with_the_cause(raw, cameras, masks, tmp_path, spoil, cause):
    images = [np.asarray(Image.open(path).convert("L")) for path in sorted(masks.iterdir())]
    for number, image in enumerate(spoil(images)):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    with pytest.raises(homolog.HomologError, match=cause):
        labels_from_masks(raw.shape, tmp_path, cameras)


def test_a_parsers_classes_are_cut_out_with_their_texture_and_read_back(desk, raw, masks, command):
    (desk / "parsed").mkdir()
    for path in masks.iterdir():
        image = Image.fromarray(np.where(np.asarray(Image.open(path)), 6, 2).astype(np.uint8))
        image.putpalette(np.random.default_rng(0).bytes(768))
        image.save(desk / "parsed" / f"{path.name}.png")
    command(
        "scan segment scan.obj --cameras cameras.json --masks parsed --class 6 --save-labels l.ply -o a.obj"
    )
    command("scan segment scan.obj --labels l.ply -o b.obj")
    first, second = homolog.load("a.obj"), homolog.load("b.obj")
    assert first.fingerprint == second.fingerprint and overlap(raw, read_labels("l.ply", raw.shape)) > 0.97
    assert {each.texture for each in first.materials} == {each.texture for each in raw.shape.materials}
    command("scan segment scan.obj --masks parsed -o c.obj", refused="need their cameras")
    save_labels(raw.shape, np.zeros_like(raw.labels), "none.txt")
    command("scan segment scan.obj --labels none.txt -o c.obj", refused="selection is empty")


@pytest.mark.parametrize("suffix", [".txt", ".csv", ".npy"])
def test_labels_are_read_back_for_their_own_scan_only(raw, tmp_path, suffix):
    save_labels(raw.shape, raw.labels, path := tmp_path / f"labels{suffix}")
    assert np.array_equal(read_labels(path, raw.shape), raw.labels)
    with pytest.raises(homolog.HomologError, match="give one for each"):
        read_labels(path, grid(3, 3))


@pytest.mark.parametrize("rigged", [True, False])
def test_the_template_finds_its_garment_in_dimmer_light(person, raw, colors, rigged):
    other = person.scan(2, faces=6000)
    cut = cut_out(other.shape, other.labels)
    posed = person.moved(cut.spots.sample(other.rest), 1) + 0.015 if rigged else None
    found = labels_from_template(
        raw.shape, cut.recolored(other.albedo), posed=posed, colors=colors * [0.8, 0.75, 0.7]
    )
    assert overlap(raw, found) > 0.94


def test_a_few_marks_find_the_garment(raw, colors):
    def marked(*places):
        return raw.shape.vertices[[lengths(raw.rest - place).argmin() for place in places]]

    inside = marked((0, 0.3, 0.2), (0, 0.3, -0.2), (0, -0.3, 0.3), (0, -0.3, -0.3))
    outside = marked((0, 0.6, 0.2), (0.6, 0.2, 0), (-0.6, 0.2, 0), (0.15, -0.6, 0), (-0.15, -0.6, 0))
    assert overlap(raw, labels_from_marks(raw.shape, inside=inside, outside=outside, colors=colors)) > 0.93


def test_the_cut_is_smoother_than_the_faces_and_keeps_the_texture_in_place():
    flat = grid(40, 40)
    points = flat.vertices / np.ptp(flat.vertices, axis=0).max()
    sheet = homolog.Shape(points, flat.faces, uv=points[flat.faces][..., :2])
    middle = points.mean(axis=0)
    cut = cut_out(sheet, lengths(points[flat.faces].mean(axis=1) - middle) < 0.3).shape
    mesh = Mesh(cut.vertices, cut.faces)
    assert mesh.area == pytest.approx(np.pi * 0.3**2, rel=0.02)
    assert lengths(np.subtract(*cut.vertices[mesh.open_edges.T])).sum() == pytest.approx(
        0.6 * np.pi, rel=0.02
    )
    assert len(np.unique(np.sign(mesh.area_vectors[:, 2]))) == 1
    np.testing.assert_allclose(cut.uv, cut.vertices[cut.faces][..., :2], atol=1e-12)


@given(st.lists(st.floats(-3, 3), min_size=8, max_size=8), st.floats(0.01, 0.3))
def test_no_labelling_is_cheaper_than_the_cut(evidence, toll):
    shell = Shell.of(grid(3, 3))
    pairs, spans = shell.joins

    def cost(labels):
        border = (labels[..., pairs[:, 0]] != labels[..., pairs[:, 1]]) @ spans
        return (toll * shell.size * border - labels @ (evidence * shell.areas)) / shell.areas.mean()

    every = np.array(list(itertools.product([False, True], repeat=8)))
    assert cost(shell.cut_contacts(np.array(evidence), toll)) <= cost(every).min() + 0.3  # flows are rounded
