"""`mlp`: Spambase's 57 features into a small sigmoid network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from os import PathLike
from typing import Any, Final

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn
lazy from torch.utils.tensorboard import SummaryWriter

from naivebayes.baselines.spambase import FEATURE_COUNT
from naivebayes.baselines.training import train_with_early_stopping, use_fixed_seed
from naivebayes.errors import require_extra

# The published shape is 57-12-2. Its 57 is read as a layer of units, not as the inputs alone.
HIDDEN_UNITS: Final = (57, 12)
DROPOUT: Final = 0.5
MAX_EPOCHS: Final = 10_100
MAX_EPOCHS_WITHOUT_IMPROVEMENT: Final = 1_000
LOG_OFFSET: Final = 0.1  # keeps log(0) finite, and well below the log of a word that occurs


class Mlp:
    """`logs` names a directory for TensorBoard's curves."""

    def __init__(self, logs: str | PathLike[str] | None = None) -> None:
        self.logs = logs

    def fit(self, rows: list[list[float]], labels: list[int]) -> None:
        self.scaler = StandardScaler().fit(_log_transform(rows))
        inputs, true_labels = self._standardize_rows(rows), torch.tensor(labels)
        targets = nn.functional.one_hot(true_labels).float()
        with use_fixed_seed(), _open_scalar_log(self.logs) as log_scalar:
            self.network = _build_network(output_count=targets.shape[1])
            optimizer = torch.optim.Adam(self.network.parameters())
            cross_entropy = nn.BCEWithLogitsLoss()  # this applies the output layer's sigmoid

            def train_epoch(epoch: int) -> None:
                optimizer.zero_grad()
                loss = cross_entropy(self.network(inputs), targets)
                loss.backward()
                optimizer.step()
                log_scalar("loss", loss.item(), epoch)

            # On the training rows, since validation loss rises while accuracy still improves.
            def compute_error_rate(epoch: int) -> float:
                rate = float((self.network(inputs).argmax(dim=1) != true_labels).float().mean())
                log_scalar("error rate", rate, epoch)
                return rate

            self.history = train_with_early_stopping(
                self.network,
                train_epoch,
                compute_error_rate,
                MAX_EPOCHS,
                MAX_EPOCHS_WITHOUT_IMPROVEMENT,
            )

    def predict(self, rows: list[list[float]]) -> list[int]:
        with torch.no_grad():
            return list(self.network(self._standardize_rows(rows)).argmax(dim=1).tolist())

    def _standardize_rows(self, rows: list[list[float]]) -> Tensor:
        return torch.tensor(self.scaler.transform(_log_transform(rows))).float()


def _log_transform(rows: list[list[float]]) -> Any:
    """Without it, a few outliers would dominate each feature's variance."""
    return np.log(np.array(rows) + LOG_OFFSET)


def _build_network(output_count: int) -> nn.Module:
    layers: list[nn.Module] = []
    for input_count, unit_count in pairwise((FEATURE_COUNT, *HIDDEN_UNITS)):
        layers += [nn.Linear(input_count, unit_count), nn.Sigmoid(), nn.Dropout(DROPOUT)]
    return nn.Sequential(*layers, nn.Linear(HIDDEN_UNITS[-1], output_count))


@contextmanager
def _open_scalar_log(
    directory: str | PathLike[str] | None,
) -> Iterator[Callable[[str, float, int], None]]:
    if directory is None:
        yield lambda name, value, epoch: None
        return
    with require_extra("neural"):
        writer = SummaryWriter(directory)
    with writer:
        yield writer.add_scalar
