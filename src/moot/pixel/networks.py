"""The two judges, as networks that can be trained."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from moot.pixel.images import AREA, CLASSES, NONE, SIDE, Bytes, Ints
from moot.pixel.leads import Array
from moot.pixel.template_judge import TemplateJudge


def shown(values: Bytes, images: Ints, revealed: Ints) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the positions, a mask of those that are revealed, and their brightness up to 1."""
    present = torch.from_numpy(revealed != NONE).float()
    positions = revealed.clip(0)
    brightness = torch.from_numpy(values[images[:, None], positions]) / 255
    return torch.from_numpy(positions), present, present * brightness


class TemplateNetwork(nn.Module):
    """The template judge in training, where a class scores as a soft maximum of its templates."""

    def __init__(self, templates: int) -> None:
        super().__init__()
        # Each position has a row for mid-grey, and a row for the change from black to white.
        self.gains = nn.Parameter(0.1 * torch.randn(2 * AREA, CLASSES * templates))
        self.bias = nn.Parameter(torch.zeros(CLASSES * templates))
        self.softness = 1.0

    def forward(self, positions: Tensor, present: Tensor, brightness: Tensor) -> Tensor:
        rows = torch.cat((positions, positions + AREA), dim=1)
        shares = torch.cat((present, brightness - present / 2), dim=1)
        scores = nn.functional.embedding_bag(
            rows, self.gains, mode="sum", per_sample_weights=shares
        )
        by_class = (scores + self.bias).view(len(rows), CLASSES, -1)
        return self.softness * (by_class / self.softness).logsumexp(dim=2)

    def judge(self, pixels: int) -> TemplateJudge:
        grey, change = self.gains.detach().numpy().reshape(2, AREA, -1)
        rows = (grey - change / 2, grey + change / 2, self.bias.detach().numpy()[None])
        return TemplateJudge.rounded(np.concatenate(rows), pixels)


class PaperNetwork(nn.Module):
    """The network of TensorFlow's MNIST tutorial, on a plane of the mask and one of the values."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(2, 32, 5, padding="same"), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(32, 64, 5, padding="same"), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Flatten(), nn.Linear(64 * 7 * 7, 1024), nn.ReLU(), nn.Dropout(0.4)),
            nn.Linear(1024, CLASSES),
        )

    def forward(self, positions: Tensor, present: Tensor, brightness: Tensor) -> Tensor:
        blank = torch.zeros(len(positions), AREA)
        planes = [blank.scatter_add(1, positions, plane) for plane in (present, brightness)]
        # Channels last is much the faster layout for these convolutions on a CPU.
        pictures = torch.stack(planes, dim=2).view(-1, SIDE, SIDE, 2).permute(0, 3, 1, 2)
        logits: Tensor = self.layers(pictures)
        return logits

    def judge(self, pixels: int) -> PaperJudge:
        return PaperJudge(self.eval())


@dataclass(frozen=True)
class PaperJudge:
    network: PaperNetwork

    @torch.inference_mode()
    def logits(self, values: Bytes, images: Ints, revealed: Ints) -> Array:
        batches = zip(*(part.split(256) for part in shown(values, images, revealed)), strict=True)
        return torch.cat([self.network(*batch) for batch in batches]).numpy()
