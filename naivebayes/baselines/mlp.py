"""`mlp`: Spambase's 57 features into a small sigmoid network."""

from contextlib import nullcontext
from itertools import pairwise
from os import PathLike
from typing import Any, Final

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn
lazy from torch.utils.tensorboard import SummaryWriter

from naivebayes.baselines import spambase
from naivebayes.baselines.training import train_network, use_fixed_seed
from naivebayes.errors import require_extra

# The published shape is 57-12-2. Its 57 is read as a layer of units, not as the inputs alone.
HIDDEN_UNITS: Final = (57, 12)
DROPOUT: Final = 0.5
MAX_EPOCHS: Final = 10_100
MAX_EPOCHS_WITHOUT_IMPROVEMENT: Final = 1_000
LOG_OFFSET: Final = 0.1  # keeps log(0) finite, and well below the log of a word that occurs


class Mlp:
    """`logs` names a directory for TensorBoard's curves."""

    extract_features = staticmethod(spambase.extract_features)

    def __init__(self, logs: str | PathLike[str] | None = None) -> None:
        self.logs = logs

    def fit(self, rows: list[list[float]], labels: list[int]) -> None:
        self.scaler = StandardScaler().fit(_log_transform(rows))
        inputs, true_labels = self._standardize_rows(rows), torch.tensor(labels)
        targets = nn.functional.one_hot(true_labels).float()
        with require_extra("neural"):
            writer = None if self.logs is None else SummaryWriter(self.logs)

        def compute_losses(epoch: int) -> list[Tensor]:
            # This applies the output layer's sigmoid.
            loss = nn.functional.binary_cross_entropy_with_logits(self.network(inputs), targets)
            if writer:
                writer.add_scalar("loss", loss.item(), epoch)
            return [loss]

        # On the training rows, since validation loss rises while accuracy still improves.
        def compute_error(epoch: int) -> float:
            rate = float((self.network(inputs).argmax(dim=1) != true_labels).float().mean())
            if writer:
                writer.add_scalar("error rate", rate, epoch)
            return rate

        with use_fixed_seed(), writer or nullcontext():
            self.network = network = _build_network(output_count=targets.shape[1])
            self.history = train_network(
                network, compute_losses, compute_error, MAX_EPOCHS, MAX_EPOCHS_WITHOUT_IMPROVEMENT
            )

    def predict(self, rows: list[list[float]]) -> Any:
        with torch.no_grad():
            return self.network(self._standardize_rows(rows)).argmax(dim=1)

    def _standardize_rows(self, rows: list[list[float]]) -> Tensor:
        return torch.tensor(self.scaler.transform(_log_transform(rows))).float()


def _log_transform(rows: list[list[float]]) -> Any:
    """Without it, a few outliers would dominate each feature's variance."""
    return np.log(np.array(rows) + LOG_OFFSET)


def _build_network(output_count: int) -> nn.Module:
    layers: list[nn.Module] = []
    for input_count, unit_count in pairwise((spambase.FEATURE_COUNT, *HIDDEN_UNITS)):
        layers += [nn.Linear(input_count, unit_count), nn.Sigmoid(), nn.Dropout(DROPOUT)]
    return nn.Sequential(*layers, nn.Linear(HIDDEN_UNITS[-1], output_count))
