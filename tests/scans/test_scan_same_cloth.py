"""A garment of the same cloth as its neighbour, which only position and the hem's crease tell apart."""

from types import SimpleNamespace

import numpy as np
import pytest
from simple_shapes import grid

import homolog
from homolog.geometry.mesh import Mesh
from homolog.scans.coloring import labels_from_marks, labels_from_template
from homolog.scans.cutting import cut_out

HEM, COLLAR = 1.0, 1.6


def girth(y):
    return 0.17 + 0.04 * np.cos(4 * (y - 1.3))


@pytest.fixture(scope="module")
def suit():
    """A tube with a white top, and below that one mottled grey, which steps inwards at the hem."""
    sheet = grid(101, 190, width=2 * np.pi, height=1.9)
    angle, y, _ = sheet.vertices.T
    radius = girth(y) + 0.01 * np.tanh((y - HEM - 0.008) / 0.006)
    points = np.column_stack([radius * np.sin(angle), y, radius * np.cos(angle)])
    grey = np.where(y > COLLAR, 0.9, 0.2 + 0.02 * np.sin(9 * y + 2 * np.sin(2 * angle)))
    return homolog.Shape(points, sheet.faces, colors=np.tile(grey[:, None], 3))


def heights(suit):
    return suit.vertices[suit.faces, 1].mean(axis=1)


def marked(*levels):
    return np.array([(0, y, side * girth(y)) for y in levels for side in (1, -1)])


def check_ends_at_the_hem(suit, labels):
    y = heights(suit)
    assert labels[(y > HEM + 0.025) & (y < COLLAR - 0.025)].all()
    assert not labels[(y < HEM - 0.025) | (y > COLLAR + 0.025)].any()


@pytest.mark.parametrize(("inside", "outside"), [(1.3, 0.8), (1.25, 0.65)])
def test_the_cut_follows_the_crease_and_not_the_middle_between_the_marks(suit, inside, outside):
    labels = labels_from_marks(suit, inside=marked(inside), outside=marked(outside, 1.75), colors=suit.colors)
    check_ends_at_the_hem(suit, labels)


@pytest.mark.parametrize("slip", [-0.04, 0.04])
def test_a_template_that_is_posed_too_high_or_low_still_ends_at_the_hem(suit, slip):
    template = cut_out(suit, (heights(suit) > HEM) & (heights(suit) < COLLAR)).shape
    posed = template.vertices + np.array([0, slip, 0])
    check_ends_at_the_hem(suit, labels_from_template(suit, template, posed=posed, colors=suit.colors))


def test_with_no_pose_the_place_of_a_wrap_trims_what_colour_picks(suit, monkeypatch):
    template = cut_out(suit, (heights(suit) > HEM) & (heights(suit) < COLLAR)).shape
    wrapped = SimpleNamespace(vertices=template.vertices)  # a tube would fit anywhere along the suit
    monkeypatch.setattr("homolog.scans.coloring.wrap", lambda *shapes: wrapped)
    check_ends_at_the_hem(suit, labels_from_template(suit, template, colors=suit.colors))


@pytest.mark.parametrize("seed", range(2))
def test_marks_keep_their_sides_even_at_random(suit, seed):
    faces = np.random.default_rng(seed).choice(len(suit.faces), 12, replace=False)
    vertices = suit.faces[faces, 0]
    inside, outside = np.split(suit.vertices[vertices], 2)
    labels = labels_from_marks(suit, inside=inside, outside=outside, colors=suit.colors)
    shares = Mesh(suit.vertices, suit.faces).vertex_faces[vertices] @ labels / 6
    assert shares[:6].min() > 0 and shares[6:].max() < 1


def test_a_point_that_is_marked_on_both_sides_is_refused(suit):
    with pytest.raises(homolog.HomologError, match="mark 3 is also marked as outside"):
        labels_from_marks(suit, inside=marked(1.3, 0.7), outside=marked(0.7), colors=suit.colors)


def test_a_real_waistcoat_is_cut_from_trousers_of_its_colour(data):
    scan = homolog.load(data / "capture" / "frame_000.glb")
    marks = {side: data / "capture" / f"waistcoat_{side}.txt" for side in ("inside", "outside")}
    cut = cut_out(scan, labels_from_marks(scan, **marks)).shape
    mesh = Mesh(cut.vertices, cut.faces)
    assert mesh.mass @ (cut.vertices[:, 1] < 900) < 0.03 * mesh.area
    assert mesh.area > 0.38e6
