"""The one executor behind all parallel work, and the progress callback."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

from tabveil.errors import InputError

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the pieces done and the pieces in all."""

Item = TypeVar("Item")
Result = TypeVar("Result")


def _silent(stage: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Workers:
    """Runs independent pieces of work. A piece uses one core and must not submit work of its own."""

    executor: Executor
    progress: Progress

    def map(self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Start the items in the order given, and return their results in that order."""
        self.progress(stage, 0, len(items))
        futures = [self.executor.submit(work, item) for item in items]
        for done, future in enumerate(as_completed(futures), start=1):
            future.result()
            self.progress(stage, done, len(items))
        return [future.result() for future in futures]

    @contextmanager
    def step(self, stage: str) -> Iterator[None]:
        """Report the progress of work that is not split."""
        self.progress(stage, 0, 1)
        yield
        self.progress(stage, 1, 1)


@contextmanager
def open_workers(jobs: int | None = None, progress: Progress | None = None) -> Iterator[Workers]:
    """Start `jobs` threads, by default one for each usable core. The heavy kernels all release the GIL."""
    if jobs is None:
        jobs = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if jobs < 1:
        raise InputError("The number of jobs must be at least 1. Leave it out to use every core.")
    executor = ThreadPoolExecutor(jobs, thread_name_prefix="tabveil")
    try:
        with threadpool_limits(1, user_api="blas"):
            yield Workers(executor, progress or _silent)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
