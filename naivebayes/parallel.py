"""A lazy, ordered map: in this process, on an executor, or on processes started for the job."""

import gc
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Final
lazy import signal
lazy from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
lazy from multiprocessing import get_context, parent_process
lazy from threading import Thread

from naivebayes.errors import NaiveBayesError

# An executor is sent the function with every batch. A number means that many processes of our
# own, which receive the function only once, so that it may hold a whole model.
type Workers = Executor | int | None

BATCH_BYTES: Final = 2**18  # large enough to be worth sending
BUFFERED_BATCHES: Final = 16  # bounds the memory that pending batches use
MIN_PARALLEL_BYTES: Final = 2**21  # less is done sooner than processes can be started
MAX_PROCESSES: Final = 61  # the most that Windows allows

_worker_function: Callable[[Any], Any]  # set only in a process of our own


def map_parallel[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    get_size: Callable[[Item], int],
    workers: Workers,
) -> Iterator[Result]:
    """Like `map`. `get_size` estimates an item's size in bytes."""
    workers, items = select_workers(workers, items, get_size)
    if workers is None:
        return map(function, items)
    batches = split_batches(items, get_size, BATCH_BYTES)
    return chain.from_iterable(map_batches(partial(_map_batch, function), batches, workers))


def map_batches[Batch, Result](
    function: Callable[[Batch], Result], batches: Iterable[Batch], workers: Workers
) -> Iterator[Result]:
    """Like `map`, where each call is enough work to send to a worker."""
    if workers is None:
        return map(function, batches)
    if isinstance(workers, int):
        return _map_on_processes(function, batches, workers)
    # The base class's method needs only `submit`. Dask's override has no `buffersize`.
    return Executor.map(workers, function, batches, buffersize=BUFFERED_BATCHES)


def select_workers[Item](
    workers: Workers, items: Iterable[Item], get_size: Callable[[Item], int]
) -> tuple[Workers, Iterable[Item]]:
    """None instead of a number of processes that would not pay off, and all of `items`."""
    if not isinstance(workers, int):
        return workers, items
    if workers <= 1:
        return None, items
    remaining, first_items, byte_count = iter(items), [], 0
    for item in remaining:
        first_items.append(item)
        byte_count += get_size(item)
        if byte_count > MIN_PARALLEL_BYTES:
            return workers, chain(first_items, remaining)
    return None, first_items


def split_batches[Item](
    items: Iterable[Item], get_size: Callable[[Item], int], batch_bytes: int
) -> Iterator[list[Item]]:
    batch, byte_count = [], 0
    for item in items:
        batch.append(item)
        byte_count += get_size(item)
        if byte_count >= batch_bytes:
            yield batch
            batch, byte_count = [], 0
    if batch:
        yield batch


def _map_on_processes[Batch, Result](
    function: Callable[[Batch], Result], batches: Iterable[Batch], process_count: int
) -> Iterator[Result]:
    process_count = min(process_count, MAX_PROCESSES)
    context = get_context("fork" if _is_fork_safe() else "spawn")
    pool = ProcessPoolExecutor(process_count, context, _initialize_worker, (function,))
    gc.freeze()  # a collection in a forked worker would copy every page that it visits
    try:
        yield from pool.map(_run_worker, batches, buffersize=3 * process_count)
    except BrokenExecutor as error:
        raise NaiveBayesError("a worker died, perhaps out of memory: set `workers` to 1") from error
    finally:
        pool.shutdown(cancel_futures=True)
        gc.unfreeze()


def _is_fork_safe() -> bool:
    """A fork shares the parent's memory, but can deadlock unless the parent has one thread."""
    return sys.platform == "linux" and len(list(Path("/proc/self/task").iterdir())) == 1


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    """Store `function`, leave Ctrl-C to the parent, and exit if the parent is killed."""

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    global _worker_function
    _worker_function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=exit_with_parent, daemon=True).start()


def _map_batch[Item, Result](function: Callable[[Item], Result], batch: list[Item]) -> list[Result]:
    return list(map(function, batch))


def _run_worker(batch: Any) -> Any:
    return _worker_function(batch)
