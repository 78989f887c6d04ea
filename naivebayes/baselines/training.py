"""What the two networks share: seeding, and the training loop."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from math import inf
from typing import Final

import torch
from torch import Tensor, nn

SEED: Final = 1
LEARNING_RATE: Final = 0.001


@contextmanager
def use_fixed_seed() -> Iterator[None]:
    """Make training reproducible, then restore the caller's random state and thread count."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)  # under CPU contention, more threads only add synchronization
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(SEED)
            yield
    finally:
        torch.set_num_threads(thread_count)


def train_network(
    network: nn.Module,
    compute_batch_losses: Callable[[int], Iterable[Tensor]],
    compute_error: Callable[[int], float],
    max_epochs: int,
    max_epochs_without_improvement: float = inf,
) -> list[float]:
    """Run Adam, restore the weights of the epoch with the lowest error, and return every error."""
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    history = []
    best_error, last_improvement, best_weights = inf, 0, deepcopy(network.state_dict())
    for epoch in range(max_epochs):
        network.train()
        for loss in compute_batch_losses(epoch):
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
        network.eval()
        with torch.no_grad():
            history.append(error := compute_error(epoch))
        if error < best_error:
            best_error, last_improvement = error, epoch
        if error == best_error:  # a tie goes to the later epoch, which has had more training
            best_weights = deepcopy(network.state_dict())
        if epoch - last_improvement >= max_epochs_without_improvement:
            break
    network.load_state_dict(best_weights)
    return history
