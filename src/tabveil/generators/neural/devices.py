"""Where torch runs, and on how many cores."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from tabveil.errors import DependencyError, InputError


def find_device(name: str) -> torch.device:
    """Give the named device. "auto" is a GPU if there is one."""
    usable = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(filter(usable.get, usable))
    if not usable[name]:
        raise DependencyError(
            f"PyTorch finds no {name} device. Install a build of PyTorch that supports yours, or pass --device cpu."
        )
    return torch.device(name)


_lock = threading.Lock()
_precisions: list[str] = []
"""What each open `computing` found. The last one to close restores the first."""


@contextmanager
def computing(cores: int) -> Iterator[None]:
    """Use this many cores and the fastest matrix products, and then give the caller's settings back."""
    threads = torch.get_num_threads()
    torch.set_num_threads(cores)
    with _lock:
        _precisions.append(torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("medium")
    try:
        yield
    except torch.OutOfMemoryError:
        raise InputError(
            "The device has too little memory. Lower batch_size with --set, or pass --device cpu."
        ) from None
    finally:
        torch.set_num_threads(threads)
        with _lock:
            torch.set_float32_matmul_precision(_precisions.pop())
