"""The CUDA kernels. A block of threads works through rows a tile at a time."""

from numba_dnm.kernels.cuda.growth import grow_dendrites
from numba_dnm.kernels.cuda.memory import free_bytes
from numba_dnm.kernels.cuda.predict import run_neurons, run_tiny_kernel
from numba_dnm.kernels.cuda.train import CudaBatch as make_batch

__all__ = ["free_bytes", "grow_dendrites", "make_batch", "run_neurons", "run_tiny_kernel"]
