"""The command that tunes a neuron: `python -m tuning.search`. Its library is `numba_dnm.search`."""
