"""Labelling a scan's faces with no model, from a few marked points or from the template.

Both alternate, as GrabCut does, between learning the colours of the two sides and cutting between them.
Position decides where colour cannot, and the cut prefers creases and changes of colour.
"""

import os
from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

from homolog.arrays import Floats, Indices, Mask
from homolog.errors import SettingsError, ShapeError
from homolog.geometry.geodesics import nearest_origin
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.shape import Shape
from homolog.io.landmarks.files import Marks, read_marks
from homolog.io.landmarks.pairs import vertices_of
from homolog.io.shapes.textures import check_texture
from homolog.render.colors import vertex_colors
from homolog.render.occlusion import shadow_free_colors
from homolog.scans.cutting import cut_out
from homolog.scans.marks import Marking, Nearness
from homolog.scans.shell import Shell
from homolog.wrapping.inputs import Given
from homolog.wrapping.wrap import wrap

BINS = 24
SUREST_COLOR = 3.0  # the most evidence that a colour gives, in log odds
TOLL, LEAST_TOLL = 0.008, 0.15  # the second is the share that is left across a crease or a change of colour
ROUNDS = 3
SIZE_SLACK = 1.25  # two areas that differ by less than this factor may be of one garment
SHARED_COLOR = 0.2  # how much the colours at one outside mark say about the others
# A standard deviation of exposure, warmth and tint between captures, in the logarithms of R, G and B.
LIGHT_CHANGES = np.array([[0.2, 0.2, 0.2], [0.08, 0, -0.08], [0, 0.06, 0]])
# Lengths are shares of the square root of the scan's area.
SLIDE = 0.025  # each such distance within or beyond the posed template's edge is a unit of evidence
LOOSE = 0.04  # cloth is at most about this far from the posed template
CREASE = 30.0  # a curvature: radians for each such length


def colors_of(shape: Shape, *, strength: float | None = None) -> Floats:
    """(n, 3) shadow-free colours, or an error that says why there are none."""
    check_texture(shape)
    colors = shadow_free_colors(shape, strength=strength)
    if colors is None:
        raise ShapeError(f"{shape.name}: it has no colours, or one all over; export it with its texture.")
    return colors


def labels_from_template(
    scan: Shape, template: Shape, *, posed: Floats | None = None, colors: Floats | None = None
) -> Mask:
    """(f,) the faces that look like the template, and lie where its (n, 3) `posed` vertices do if given.

    `colors` are the scan's `colors_of`, if they are at hand. With no pose, colour may pick other clothes too.
    So if what it picks is not of the template's size, the template is wrapped onto that to find its place.
    """
    shell, cloth = Shell.of(scan), Shell.of(template)
    colors = colors_of(scan) if colors is None else colors
    labels = _like_template(shell, cloth, colors, posed)
    area = shell.areas @ labels
    if posed is not None or 1 / SIZE_SLACK < area / cloth.mesh.area < SIZE_SLACK:
        return labels
    posed = wrap(template, cut_out(scan, labels).recolored(colors)).vertices
    is_part = SIZE_SLACK * Mesh(posed, template.faces).area < area
    return _like_template(shell, cloth, colors, posed) if is_part else labels


def _like_template(shell: Shell, cloth: Shell, colors: Floats, posed: Floats | None) -> Mask:
    template, seen = cloth.scan, colors[shell.scan.faces].mean(axis=1)
    own = template.colors if vertex_colors(template) is None else shadow_free_colors(template)
    bins, place = _bins(seen), np.zeros(len(seen)) if posed is None else _placement(shell, cloth, posed)
    ours, others = (_density(bins, shell.showing * side) for side in (place > 1, place < -1))
    if own is not None:
        whole = _density(bins, shell.showing * (place >= 0))
        own_bins = _relit(own[template.faces].mean(axis=1), whole)
        ours = (
            _density(own_bins, cloth.areas) if posed is None else (ours + _density(own_bins, cloth.areas)) / 2
        )
        if posed is None:  # what is left of the scan's colours once the template's are taken away
            others = np.maximum(whole - np.median((whole / ours)[own_bins]) * ours, 0.05 * whole)
    elif posed is None:
        raise ShapeError(
            f"{template.name}: with no colours and no rig it cannot be found in a scan; give either."
        )
    odds = np.log(ours / others)[bins]
    known = [
        np.flatnonzero(side)
        for side in ((place > 2.5) & (odds > 0), (place < -2.5) | ((place < 1) & (odds < -2)))
    ]
    if posed is not None and all(map(len, known)):  # the pose is centimetres off, but the hem's crease is not
        near = Nearness.of(shell, seen, *known)
        place = (1 - near.plainness / 2) * place + near.plainness * near.evidence

    def relearn(labels: Mask) -> Floats:
        return np.log(_density(bins, shell.showing * labels) / _density(bins, shell.showing * ~labels))[bins]

    return _refined(shell, seen, place, odds, relearn)


def labels_from_marks(scan: Shape, *, inside: Given, outside: Given, colors: Floats | None = None) -> Mask:
    """(f,) the garment, from a few (k, 3) points on it and a few on whatever borders it.

    Either may be a landmark file instead, of positions or of vertex numbers. Each mark keeps its side.
    """
    shell, marks = Shell.of(scan), [_marked(scan, each) for each in (inside, outside)]
    seen = (colors_of(scan) if colors is None else colors)[scan.faces].mean(axis=1)
    marking, bins = Marking.of(shell, *marks), _bins(seen)
    near = Nearness.of(shell, seen, *marking.faces)
    apart = np.interp(near.plainness, (0.1, 0.4), (0, 1))  # a print is best told from all else together

    def odds(labels: Mask, falloff: float = 1.5 * apart) -> Floats:
        """The garment is one thing, but each outside mark is on a thing of its own, which may look alike."""
        ours, others = shell.showing * [labels, ~labels] / near.distances**falloff
        things = np.array([_density(bins, others * (near.thing == i)) for i in range(len(marks[1]))])
        things = (1 - SHARED_COLOR) * things + SHARED_COLOR * things.mean(axis=0)
        things = apart * things + (1 - apart) * _density(bins, others)
        return np.log(_density(bins, ours)[bins] / things[near.thing, bins])

    first = odds(near.evidence > 0, falloff=6.0)  # little is known yet but the colours at the marks
    return marking.enforce(_refined(shell, seen, near.evidence + marking.evidence, first, odds))


def _relit(own: Floats, density: Floats) -> Indices:
    """The `_bins` of the template's (f, 3) colours, under the change of light that best suits the scan's."""
    steps = np.array(list(product(np.linspace(-2, 2, 9), (-1, 0, 1), (-1, 0, 1))))
    gains, some = np.exp(steps @ LIGHT_CHANGES), own[:: len(own) // 1000 + 1]
    likelihoods = [np.log(density[_bins(gain * some)]).mean() for gain in gains]
    return _bins(own * gains[np.argmax(likelihoods - (steps**2).sum(axis=1) / 2)])


def _marked(scan: Shape, given: Given) -> Floats:
    """(k, 3) the vertices that are marked."""
    if isinstance(given, str | os.PathLike):
        marks = read_marks(given, scan)
    elif np.ndim(given) == 2 and np.shape(given)[1] == 3:
        marks = Marks("marks", np.asarray(given, float))
    else:
        raise SettingsError("marks: give (k, 3) points on the garment, and (k, 3) beside it.")
    if not len(placed := np.flatnonzero(np.isfinite(marks.values).all(axis=1))):
        raise SettingsError(f"{marks.origin}: no point is placed; mark at least one.")
    return scan.vertices[vertices_of(marks, placed, scan)]


def _placement(shell: Shell, cloth: Shell, posed: Floats) -> Floats:
    """(f,) the evidence of position: how far each face is within the posed template's edge, or beyond it."""
    mesh = Mesh(posed / shell.size, cloth.mesh.faces)
    mesh = mesh.part(mesh.faces)
    depth = np.minimum(nearest_origin(mesh.graph, np.flatnonzero(mesh.on_boundary))[1], 1.0)
    some = np.random.default_rng(0).permutation(len(depth))[:6000]
    distances, nearest = k_nearest(queries=shell.points / shell.size, points=mesh.points[some], k=1)
    gaps, under = distances[:, 0], nearest[:, 0]
    within = np.minimum(depth[some[under]], 3 * SLIDE) * np.exp(-((gaps / LOOSE) ** 2))
    beyond = np.where(depth[some[under]] < SLIDE / 2, gaps, np.maximum(gaps - LOOSE, 0))
    return np.clip((within - beyond) / SLIDE, -2 * SUREST_COLOR, SUREST_COLOR)


def _refined(
    shell: Shell, seen: Floats, place: Floats, odds: Floats, relearn: Callable[[Mask], Floats]
) -> Mask:
    """The labels from the (f,) evidence of position and of colour. `relearn` gives the latter for labels."""
    steps = lengths(np.subtract(*seen[shell.joins[0].T])) ** 2
    sharpness = steps / (2 * steps.mean() + 1e-12) + (shell.creases / shell.strides / CREASE) ** 2
    toll = TOLL * (LEAST_TOLL + (1 - LEAST_TOLL) * np.exp(-sharpness))
    labels = np.zeros(len(seen), bool)
    for _ in range(ROUNDS):
        evidence = (place + odds.clip(-SUREST_COLOR, SUREST_COLOR)) * (shell.showing > 0)
        evidence[shell.ground[0]] = -SUREST_COLOR
        before, labels = labels, shell.tidied(shell.cut_contacts(evidence, toll))
        if not labels.any():
            raise ShapeError(
                f"{shell.scan.name}: the selection is empty, as nothing in it is like the garment; "
                "check the template, or give masks or marks."
            )
        if shell.areas @ (labels != before) < 0.005 * shell.areas @ labels:
            break
        odds = relearn(labels)
    return labels


def _bins(colors: Floats) -> Indices:
    """(n,) each colour's cell in a grid of brightness and two ratios, of which light moves the first."""
    red, green, blue = np.log(colors.clip(0, 1).T + 0.05)
    place = np.array([(red + green + blue) / 9 + 1, (red - green) / 3 + 0.5, (green - blue) / 3 + 0.5])
    return np.ravel_multi_index(tuple((place * BINS).astype(int)), (BINS,) * 3, mode="clip")


def _density(bins: Indices, weights: Floats) -> Floats:
    """(BINS³,) a smoothed histogram that is nowhere zero."""
    counts = np.bincount(bins, weights / (weights.sum() or 1.0), BINS**3).reshape((BINS,) * 3)
    return (gaussian_filter(counts, (1.0, 0.5, 0.5)) + 0.02 * gaussian_filter(counts, 2.5)).ravel() + 1e-7
