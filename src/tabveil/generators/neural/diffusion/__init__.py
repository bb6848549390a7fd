"""TabDDPM, TabSyn and TabDiff."""
