"""The NAM paper's two alternatives (supplement 1.4 and 1.8), which deform space instead of an embedding.

A field F(x) = x R + v(x) is a Neural Adjoint Map whose embedding is the three coordinates.
Importing this module imports PyTorch.
"""

from homolog.arrays import Dense
from homolog.maps.adjoint import Alignment
from homolog.maps.network import NeuralAdjointMap, Tensor, as_alignment, minimize, torch

STEPS, BATCH = 1000, 512
ZOOM = 10.0  # a unit-area shape is small beside the network's weights, so the fields see it enlarged


def fit_field(
    source: Dense,
    pulled: Dense,
    weights: Dense,
    *,
    target: Dense | None = None,
    width: int = 128,
    depth: int = 2,
    seed: int = 0,
) -> Alignment:
    """The field that carries the (n, 3) `pulled` points to `source`, overfitted to the pairs.

    Given all (m, 3) `target` points, a second field runs the other way, and both pay the cycle loss.
    """
    goal, start, area = (
        ZOOM * torch.as_tensor(source),
        ZOOM * torch.as_tensor(pulled),
        torch.as_tensor(weights),
    )
    there = None if target is None else ZOOM * torch.as_tensor(target)
    ahead, back = (
        NeuralAdjointMap(3, width=width, depth=depth, seed=seed + i).to(goal.device) for i in (0, 2)
    )
    generator = torch.Generator().manual_seed(seed)
    batches = iter(torch.multinomial(area.cpu(), STEPS * BATCH, True, generator=generator).split(BATCH))

    def loss() -> Tensor:
        rows = next(batches)
        x, y = goal[rows], start[rows]
        if there is None:
            return ahead.energy(x, y)
        anywhere = there[torch.randint(len(there), (BATCH,), generator=generator)]
        returned = back(x)
        fits = ahead.energy(x, y) + ((returned - y) ** 2).mean()
        return fits + ahead.energy(x, returned) + back.energy(anywhere, ahead(anywhere))

    minimize(loss, [*ahead.parameters(), *back.parameters()], steps=STEPS, rate=0.01)
    align = as_alignment(ahead, like=source)
    return lambda points: align(ZOOM * points) / ZOOM
