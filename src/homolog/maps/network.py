"""The one MLP and the one fitting loop, and the Neural Adjoint Map built from them.

Importing this module imports PyTorch, so the rest of the package imports it late.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise

from homolog.arrays import Dense
from homolog.extras import needing
from homolog.maps.adjoint import Alignment, nearest_in_aligned

with needing("torch", extra="torch", purpose="training a network as the papers do"):
    import torch
    from torch import Tensor, nn

FIELD_SCALE = 0.01


class Field(nn.Module):
    """`0.01 · MLP(x)`, with `depth` hidden layers of `width` units and a seeded Xavier start."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        width: int,
        depth: int,
        activation: type[nn.Module] = nn.LeakyReLU,
        seed: int = 0,
    ) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        layers: list[nn.Module] = []
        for before, after in pairwise([inputs, *[width] * depth, outputs]):
            layer = nn.utils.skip_init(nn.Linear, before, after)
            nn.init.xavier_uniform_(layer.weight, generator=generator)
            nn.init.zeros_(layer.bias)
            layers += [layer, activation()]
        self.layers = nn.Sequential(*layers[:-1])

    def forward(self, inputs: Tensor) -> Tensor:
        return FIELD_SCALE * self.layers(inputs)


def minimize(
    loss: Callable[[], Tensor],
    parameters: Iterable[Tensor],
    *,
    steps: int,
    rate: float,
    weight_decay: float = 0.0,
    patience: int | None = None,
    least_gain: float = 1e-4,
) -> None:
    """Run Adam for `steps`, or until `patience` steps in a row have each gained under `least_gain`."""
    optimizer = torch.optim.Adam(parameters, lr=rate, weight_decay=weight_decay)
    best, stalled = float("inf"), 0
    for _ in range(steps):
        optimizer.zero_grad()
        with torch.enable_grad():
            value = loss()
        value.backward()
        optimizer.step()
        if patience is not None:
            best, stalled = (value.item(), 0) if value.item() < best - least_gain else (best, stalled + 1)
            if stalled >= patience:
                return


class NeuralAdjointMap(nn.Module):
    """h(x) = x A + 0.01 · MLP(x), which carries the target's k-dimensional embedding into the source's.

    Calling it, `energy` and `soft_map` are differentiable in its weights and in the embeddings.
    """

    def __init__(self, k: int, *, width: int = 128, depth: int = 2, seed: int = 0) -> None:
        super().__init__()
        self.linear = nn.Parameter(torch.empty(k, k))
        nn.init.xavier_uniform_(self.linear, generator=torch.Generator().manual_seed(seed + 1))
        self.field = Field(k, k, width=width, depth=depth, seed=seed)

    def forward(self, embedding: Dense) -> Tensor:
        """The target's (m, k) embedding, moved into the source's space."""
        embedding = self._tensor(embedding)
        return embedding @ self.linear + self.field(embedding)

    def energy(self, source: Dense, pulled: Dense) -> Tensor:
        """The mean of (h(pulled) − source)² over the entries of two (n, k) embeddings paired row by row."""
        return ((self(pulled) - self._tensor(source)) ** 2).mean()

    def soft_map(self, source: Dense, target: Dense, *, temperature: float = 0.1) -> Tensor:
        """(n, m) each source row's shares of the target's rows: softmax(−distance² / temperature)."""
        aligned = self(target)
        closeness = 2 * self._tensor(source) @ aligned.mT - (aligned**2).sum(dim=-1).unsqueeze(-2)
        return torch.softmax(closeness / temperature, dim=-1)

    def fit(self, source: Dense, pulled: Dense, *, steps: int = 200) -> "NeuralAdjointMap":
        """Map → NAM by the published optimiser. `pulled` is `target[p]`; both are (n, k)."""
        goal, start = self._tensor(source).detach(), self._tensor(pulled).detach()
        loss = partial(self.energy, goal, start)
        minimize(loss, self.parameters(), steps=steps, rate=0.01, weight_decay=1e-5, patience=10)
        return self

    @torch.no_grad()
    def point_map(self, source: Dense, target: Dense) -> Tensor:
        """NAM → map: for each row of the (n, k) source, the row of the (m, k) target that lands nearest."""
        return nearest_in_aligned(self._tensor(source), target, self)

    def _tensor(self, values: Dense) -> Tensor:
        return torch.as_tensor(values, dtype=self.linear.dtype, device=self.linear.device)


def fit_published(
    source: Dense, pulled: Dense, weights: Dense, *, width: int = 128, depth: int = 2, seed: int = 0
) -> Alignment:
    """The paper's fit, which counts all matched points alike, as a step of the zoom-out loop."""
    network = NeuralAdjointMap(source.shape[1], width=width, depth=depth, seed=seed)
    network.to(torch.as_tensor(source).device).fit(source[weights > 0], pulled[weights > 0])
    return as_alignment(network, like=source)


def as_alignment(network: NeuralAdjointMap, *, like: Dense) -> Alignment:
    """The fitted network, frozen, taking and giving the same kind of array as `like`."""
    network.requires_grad_(False)
    return network if isinstance(like, Tensor) else lambda embedding: network(embedding).numpy()
