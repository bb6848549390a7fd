"""Trials of generators: searching their settings by IORBO, and comparing them with statistical tests."""
