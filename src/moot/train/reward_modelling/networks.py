"""The network of a policy, and of a reward model."""

from torch import Tensor, nn

WIDTH = 16


class Scorer(nn.Module):
    """Scores each first move. It averages over later ones, so any sense of best play is learnt."""

    def __init__(self, level: int, scale: float) -> None:
        super().__init__()
        self.scale = scale
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(WIDTH if n else 1, WIDTH), nn.SiLU()) for n in range(level)
        )
        self.score = nn.Linear(WIDTH, 1)
        for layer in self.layers:
            nn.init.kaiming_normal_(layer[0].weight)  # type: ignore[index]

    def forward(self, games: Tensor) -> Tensor:
        states = games[..., None] / self.scale
        for layer in self.layers:
            states = layer(states)
            states = states.mean(dim=-2) if states.ndim > 3 else states
        scores: Tensor = self.score(states)[..., 0]
        return scores
