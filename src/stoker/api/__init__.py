"""One function for each thing that stoker does. The commands call these."""
