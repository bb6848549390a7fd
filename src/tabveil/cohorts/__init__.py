"""Biobank tables: cohorts from linked raw files, the k-anonymous overview, and simulated people to try both on."""

from tabveil.cohorts.building import Built, build
from tabveil.cohorts.inputs import read_inputs
from tabveil.cohorts.recipe import read_recipe
from tabveil.cohorts.simulation import simulate_biobank

__all__ = ["Built", "build", "read_inputs", "read_recipe", "simulate_biobank"]
