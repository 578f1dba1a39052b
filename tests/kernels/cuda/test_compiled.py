"""What the simulator cannot check: each kernel is typed, compiled and assembled, with no GPU."""

import functools
import re
from types import SimpleNamespace

import numpy as np
import pytest

from numba_dnm.kernels import state
from numba_dnm.kernels.growth import Request, Sample
from numba_dnm.kernels.neurons import Neurons
from tests.kernels import cases

if cases.SIMULATED or not cases.HAS_NUMBA_CUDA:
    pytest.skip("compiling needs numba-cuda, outside its simulator", allow_module_level=True)

import numba
from cuda.core import Linker, LinkerOptions, ObjectCode
from numba import cuda
from numba.cuda import dispatcher
from numba.cuda.cudadrv import devices
from numba.cuda.cudadrv.libs import get_cudalib

from numba_dnm.kernels.cuda import growth, layout, phases, predict, steps, train, transfers

TURING, HOPPER = (7, 5), (9, 0)
KERNELS = {
    name: value
    for module in (phases, predict, transfers)
    for name, value in vars(module).items()
    if isinstance(value, dict) and np.dtype(np.float32) in value
}
for kind, whole in steps.WHOLE.items():
    name = ("sparse" if kind[1] else "dense") + (" on chip" if kind[0] else " off chip")
    split = steps.SPLIT[kind].kernels
    KERNELS |= {name: whole, f"{name}, split": split[False], f"{name}, barrier": split[True]}
# Growing has one precision: histograms in float32, and the trees' own numbers in float64.
GROWING = {"grow": growth.GROW.kernels[False], "grow, barrier": growth.GROW.kernels[True]}
each_dtype = pytest.mark.parametrize("dtype", cases.DTYPES)


class OnCard(np.ndarray):
    """Stands in for an array on the card."""

    def copy_to_device(self, array):
        self[...] = array

    def copy_to_host(self, out=None):
        return np.array(self)


def launched_signatures(dtype, patch):
    """The types with which the real host code launches each kernel."""
    signatures = {}

    def launcher(compiled, *_):
        def launch(*arguments):
            signature = tuple(map(numba.typeof, map(as_plain, arguments)))
            assert signatures.setdefault(compiled, signature) == signature

        return launch

    def as_plain(value):
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(as_plain, value))
        return np.asarray(value) if isinstance(value, OnCard) else value

    for module in (train, phases, predict, transfers):
        patch.setattr(module, "launcher", launcher)
    patch.setattr(cuda, "to_device", lambda array: np.array(array).view(OnCard))
    patch.setattr(cuda, "device_array", lambda *layout: np.zeros(*layout).view(OnCard))
    patch.setattr(cuda, "synchronize", lambda: None)
    card = SimpleNamespace(get_memory_info=lambda: SimpleNamespace(free=1 << 32))
    patch.setattr(cuda, "current_context", lambda: card)
    patch.setattr(phases, "most_resident", lambda *_: 1)
    shapes = [(9, 5, 3), (9000, 20, 8), (9, 900, 9), (900, 900, 9)]
    fits = [cases.make_fit(*shape, dtype, epochs=2) for shape in shapes]
    shapes = [(9, 5, 3), (9000, 5, 30), (9, 5, 3000), (900, 5, 3000)]
    fits += [cases.make_sparse_fit(*shape, dtype, epochs=2) for shape in shapes]
    ones = np.ones((1, 1, 1), np.float32)
    sample = Sample(ones.astype(np.uint8), ones, ones, ones[0])
    for has_barrier in (False, True):
        patch.setattr(phases, "has_grid_barrier", lambda answer=has_barrier: answer)
        train.CudaBatch(fits, None).advance([1 + has_barrier] * len(fits), lambda: None)
        growth.Grower(sample, Request(1, 1, 0.0, np.arange(1))).run(1)
    launcher(phases.meet[dtype])(np.zeros(2, dtype))
    neurons = Neurons.pack(fits[0].view(state.VALUE), 1, 1, dtype, sparse=True)
    predict.run_neurons(neurons, fits[0].rows.inputs, state.SIGMOID, None)
    return signatures


@functools.cache
def build(precision):
    """For each kernel and architecture, the PTX and the assembler's report."""
    dtype, results = np.dtype(precision), {}
    with pytest.MonkeyPatch.context() as patch:
        device = SimpleNamespace(compute_capability=TURING)
        patch.setattr(dispatcher, "get_current_device", lambda: device)
        patch.setattr(devices, "get_context", lambda: SimpleNamespace(device=device))
        signatures = launched_signatures(dtype, patch)
        for name, by_dtype in (KERNELS | GROWING if dtype == np.float32 else KERNELS).items():
            jitted = by_dtype[dtype]
            # What a first launch builds, short of loading it onto a card.
            kernel = dispatcher._Kernel(jitted.py_func, signatures[jitted], **jitted.targetoptions)
            for major, minor in (TURING, HOPPER):
                ptx = kernel.inspect_asm((major, minor))
                options = LinkerOptions(arch=f"sm_{major}{minor}", verbose=True, no_cache=True)
                codes = [ObjectCode.from_ptx(ptx.encode())]
                if kernel.cooperative:
                    codes.append(ObjectCode.from_library(get_cudalib("cudadevrt", static=True)))
                linker = Linker(*codes, options=options)
                assert linker.link("cubin").code
                results[name, major] = SimpleNamespace(ptx=ptx, report=linker.get_info_log())
    return results


@each_dtype
def test_each_kernel_computes_in_its_own_precision_alone(dtype):
    assert len(build(dtype)) == 2 * (18 if dtype == np.float32 else 16)
    for key, result in build(dtype).items():
        assert (".f64" in result.ptx) == (dtype == np.float64 or key[0] in GROWING), key


@each_dtype
def test_no_kernel_spills_registers(dtype):
    for key, result in build(dtype).items():
        assert set(re.findall(r"(\d+) bytes spill", result.report)) == {"0"}, key


@each_dtype
def test_largest_workspace_fits_beside_the_static_shared_memory(dtype):
    for key, result in build(dtype).items():
        if "on chip" in key[0]:
            static = re.search(r"train_.*\n.* (\d+) bytes smem", result.report)
            assert int(static[1]) + layout.CHIP_BYTES <= 48 * 1024, key


@each_dtype
def test_only_cooperative_kernels_hold_a_grid_barrier_and_none_reads_a_stale_cache(dtype):
    for (name, _), result in build(dtype).items():
        assert ("cudaCGSynchronize" in result.ptx) == name.endswith(("barrier", "meet")), name
        # The float64 cosine reads its constants so.
        assert "ld.global.nc" not in result.ptx or "sin_cos_coeffs" in result.ptx, name


@each_dtype
def test_no_atomics_and_every_access_knows_its_memory_space(dtype):
    for key, result in build(dtype).items():
        assert not re.search(r"\b(atom|red)\.", result.ptx), key
        assert not re.search(r"\b(ld|st)\.[bfsu]\d+\b", result.ptx), key


def test_float32_backward_loop_takes_the_hardwares_own_power_and_reciprocal():
    blocks = build(np.float32)["dense on chip", HOPPER[0]].ptx.split("$L__BB")
    closure = re.compile(r"ex2\.approx\.ftz\.f32.*min\.", re.DOTALL)  # the odds, then their bound
    backward = list(filter(closure.search, blocks))
    assert backward
    assert all("div.approx.ftz.f32" in block for block in backward)
