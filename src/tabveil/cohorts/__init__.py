"""Biobank tables."""

from tabveil.cohorts.simulation import simulate_biobank

__all__ = ["simulate_biobank"]
