"""Keyed pseudonyms for addresses and private host names, whether they fill a cell or stand inside other text."""

from tabveil.columns.pseudonyms.hosts import Host
from tabveil.columns.pseudonyms.texts import Pseudonyms, holds_an_identifier, may_name_hosts

__all__ = ["Host", "Pseudonyms", "holds_an_identifier", "may_name_hosts"]
