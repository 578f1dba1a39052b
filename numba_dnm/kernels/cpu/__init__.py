"""The CPU's kernels. A vector holds one value for each of 32 rows."""

from numba_dnm.kernels.cpu.growth import grow_dendrites
from numba_dnm.kernels.cpu.predict import run_neurons
from numba_dnm.kernels.cpu.train import CpuBatch as make_batch

__all__ = ["grow_dendrites", "make_batch", "run_neurons"]
