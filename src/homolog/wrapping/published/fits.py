"""Steps 3 to 6 of the garment paper, as published. Importing this module imports PyTorch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Mask
from homolog.geometry.neighbors import nearest
from homolog.maps.adjoint import fit_linear
from homolog.maps.network import Field, Tensor, minimize, nn, torch
from homolog.registration.sliding.signals import Signals
from homolog.spectral.basis import Basis, mesh_basis
from homolog.wrapping.published.shape_transfer import transferred_shape
from homolog.wrapping.settings import Recipe

RECTIFY_FUNCTIONS = 100
FIELD_FUNCTIONS = 50
EMBEDDING_SCALE = 4.0
RATE = 0.005
LINEAR_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Problem:
    """Both proxies in one frame, in which the template has unit area.

    Attributes:
        start: (n, 3) the posed template.
        rest: (n, 3) the shape whose edge lengths it should not exceed.
    """

    template: Signals
    scan: Signals
    start: Floats
    rest: Floats


def coarse_fit(problem: Problem, recipe: Recipe, *, seed: int, device: str) -> Floats:
    """Step 3: the template's (n, 3) positions after a field has moved it from its start onto the scan."""
    if recipe.coarse_steps == 0:
        return problem.start
    start, goal = _tensor(problem.start, device), _tensor(problem.scan.mesh.points, device)
    offsets: Callable[[], Tensor]
    parameters: Iterable[Tensor]
    if recipe.field == "vertices":
        free = torch.zeros_like(start, requires_grad=True)
        offsets, parameters = free.clone, [free]
    elif recipe.field == "coordinates":
        offsets, parameters = _field(start, 3, seed)
    else:
        functions = _basis(problem.template).vectors[:, 1 : FIELD_FUNCTIONS + 1]
        offsets, parameters = _field(_tensor(functions, device), 3, seed)
    mismatch = _mismatch(problem, goal, color=recipe.coarse_color, boundary=0.05)
    tails, heads = torch.tensor(problem.template.mesh.edges, device=device).T
    rest = _tensor(problem.rest, device)
    rest_lengths = (rest[tails] - rest[heads]).norm(dim=1)

    def loss() -> Tensor:
        moved = start + offsets()
        spans = (moved.index_select(0, tails) - moved.index_select(0, heads)).norm(dim=1)
        return mismatch(moved) + 100 * torch.relu(spans - rest_lengths).square().mean()

    minimize(loss, parameters, steps=recipe.coarse_steps, rate=RATE)
    return problem.start + _array(offsets())


def refined_fit(problem: Problem, coarse: Floats, recipe: Recipe, *, seed: int, device: str) -> Floats:
    """Steps 4 to 6: the template's final (n, 3) positions, from those of the coarse fit."""
    template, scan = _rectified(problem, coarse)
    colors = _colors(problem, recipe.intrinsic_color)
    if recipe.refinement == "neural":
        template = _intrinsic_fit(problem, template, scan, recipe, seed, device)
    elif recipe.refinement == "linear":
        scan = _linear_fit(problem, template, scan, colors)
    return transferred_shape(
        problem.template.mesh,
        problem.scan.mesh,
        np.hstack([template, colors[0]]),
        np.hstack([scan, colors[1]]),
    )


def _rectified(problem: Problem, coarse: Floats) -> tuple[Floats, Floats]:
    """Step 4: the embeddings 4 φ / √λ of the template and of the scan, both in the template's frame."""
    template, scan = _basis(problem.template), _basis(problem.scan)
    partners = nearest(queries=coarse, points=problem.scan.mesh.points)
    align = fit_linear(template.vectors, scan.vectors[partners], np.ones(len(partners), np.float32))
    used = slice(1, FIELD_FUNCTIONS + 1)
    scale = EMBEDDING_SCALE / np.sqrt(template.values[used])
    return scale * template.vectors[:, used], scale * align(scan.vectors)[:, used]


def _intrinsic_fit(
    problem: Problem, template: Floats, scan: Floats, recipe: Recipe, seed: int, device: str
) -> Floats:
    """Step 5: the template's embedding after a second field has moved it onto the scan's."""
    embedding = _tensor(template, device)
    offsets, parameters = _field(embedding, embedding.shape[1], seed)
    mismatch = _mismatch(problem, _tensor(scan, device), color=recipe.intrinsic_color, boundary=0.1)

    def loss() -> Tensor:
        shift = offsets()
        return mismatch(embedding + shift) + 0.1 * shift.square().sum(dim=1).mean()

    minimize(loss, parameters, steps=recipe.intrinsic_steps, rate=RATE)
    return template + _array(offsets())


def _linear_fit(problem: Problem, template: Floats, scan: Floats, colors: tuple[Floats, Floats]) -> Floats:
    """Linear ICP in place of step 5: the scan's embedding after a matrix has turned it onto the other."""
    queries, aligned = np.hstack([template, colors[0]], dtype=np.float32), scan
    for _ in range(LINEAR_ROUNDS):
        partners = nearest(queries=queries, points=np.hstack([aligned, colors[1]], dtype=np.float32))
        aligned = fit_linear(template, scan[partners], np.ones(len(partners)))(scan)
    return aligned


def _mismatch(problem: Problem, goal: Tensor, *, color: float, boundary: float) -> Callable[[Tensor], Tensor]:
    """The loss of both fits: Chamfer with colour, plus Chamfer between the boundaries."""
    own, theirs = (_tensor(colors, goal.device) for colors in _colors(problem, color))
    colored_goal = torch.cat([goal, theirs], dim=1)
    rim = _where(problem.template.mesh.on_boundary, goal.device)
    goal_rim = goal[_where(problem.scan.mesh.on_boundary, goal.device)]

    def mismatch(moved: Tensor) -> Tensor:
        loss = _chamfer(torch.cat([moved, own], dim=1), colored_goal)
        return loss + boundary * _chamfer(moved[rim], goal_rim) if len(rim) and len(goal_rim) else loss

    return mismatch


def _chamfer(one: Tensor, other: Tensor) -> Tensor:
    """The sum of both directions' mean squared distance to the nearest point."""

    def one_way(queries: Tensor, points: Tensor) -> Tensor:
        probes, keys = (x.detach().numpy() if x.is_cpu else x.detach() for x in (queries, points))
        partners = torch.as_tensor(nearest(queries=probes, points=keys))
        return (queries - points.index_select(0, partners)).square().sum(dim=1).mean()

    return one_way(one, other) + one_way(other, one)


def _colors(problem: Problem, weight: float) -> tuple[Floats, Floats]:
    """Both shapes' weighted colours, with no columns if colour plays no part."""
    template, scan = problem.template, problem.scan
    if weight == 0 or template.colors is None or scan.colors is None:
        return template.mesh.points[:, :0], scan.mesh.points[:, :0]
    return weight * template.colors, weight * scan.colors


def _field(inputs: Tensor, outputs: int, seed: int) -> tuple[Callable[[], Tensor], Iterable[Tensor]]:
    """A function that gives the field's value at `inputs`, and the parameters that it depends on."""
    field = Field(inputs.shape[1], outputs, width=128, depth=4, activation=nn.ELU, seed=seed).to(
        inputs.device
    )
    return lambda: field(inputs), field.parameters()


def _basis(side: Signals) -> Basis:
    return mesh_basis(side.shape.surface.proxy, min(RECTIFY_FUNCTIONS, len(side.mesh.points)))


def _tensor(values: Floats, device: str | torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device)


def _where(mask: Mask, device: torch.device) -> Tensor:
    return torch.tensor(np.flatnonzero(mask), device=device)


def _array(values: Tensor) -> Floats:
    return values.detach().cpu().numpy().astype(np.float64)
