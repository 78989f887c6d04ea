"""What the two networks share: seeding and early stopping."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from math import inf
from typing import Final

import torch
from torch import nn

SEED: Final = 1


@contextmanager
def use_fixed_seed() -> Iterator[None]:
    """Make training reproducible, then restore the caller's random state and thread count."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)  # on a loaded machine, several threads mostly wait for each other
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(SEED)
            yield
    finally:
        torch.set_num_threads(thread_count)


def train_with_early_stopping(
    network: nn.Module,
    train_epoch: Callable[[int], None],
    compute_loss: Callable[[int], float],
    max_epochs: int,
    max_epochs_without_improvement: int,
) -> list[float]:
    """Train, restore the weights of the epoch with the lowest loss, and return every loss."""
    history = []
    best_loss, last_improvement, best_weights = inf, 0, deepcopy(network.state_dict())
    for epoch in range(max_epochs):
        network.train()
        train_epoch(epoch)
        network.eval()
        with torch.no_grad():
            loss = compute_loss(epoch)
        history.append(loss)
        if loss < best_loss:
            best_loss, last_improvement = loss, epoch
        if loss == best_loss:  # a tie goes to the later epoch, which has had more training
            best_weights = deepcopy(network.state_dict())
        if epoch - last_improvement >= max_epochs_without_improvement:
            break
    network.load_state_dict(best_weights)
    return history
