"""The privacy audit. Every attack scores members and controls alike, and only the difference counts."""

from tabveil.evaluation.attacks.auditing import audit

__all__ = ["audit"]
