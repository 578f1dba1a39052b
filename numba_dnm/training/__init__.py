"""From a `Problem` to a `FittedNeuron`. Start reading at `fit.py`."""
