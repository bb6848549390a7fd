"""Generators learn a `Table` and sample new ones. One protocol, one registry."""

from tabveil.generators.base import Conditional, Fitted, Generator
from tabveil.generators.registry import DEFAULT, NAMES, check_device, check_formal, choose

__all__ = ["DEFAULT", "NAMES", "Conditional", "Fitted", "Generator", "check_device", "check_formal", "choose"]
