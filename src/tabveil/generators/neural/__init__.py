"""The eight published generators, in PyTorch. Nothing outside this package imports torch."""

from importlib.util import find_spec

from tabveil.errors import DependencyError

if find_spec("torch") is None:
    raise DependencyError('This generator needs PyTorch. In a clone of Tabveil, run: pip install ".[neural]"')
