"""How CPU kernels are compiled and cached.

Numba optimises each function and makes machine code for it, then does both again inside every
caller. Here a helper stops at LLVM's unoptimised form, and that work is done once, in the kernel.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.core import caching, compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from numba_dnm._util.types import Array
from numba_dnm.kernels import equations, schedule, sources
from numba_dnm.kernels.disk_cache import LOCATOR_CLASSES, ReadOnlyCacheMixin

# Kernels allocate nothing. Without reference counts, threads do not fight over an array's counter.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = LOCATOR_CLASSES


class _Cache(ReadOnlyCacheMixin, caching.FunctionCache):
    """Numba's cache, keyed on every kernel source."""

    _impl_class = _CacheImpl

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return sig, codegen.magic_tuple(), sources.checksum()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all that its compiler knows, which cached code never needs."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


def kernel(function: Callable[..., Any], *, parallel: bool = False) -> Any:
    """Compile on first use, without the GIL, and cache the machine code."""
    options = {"parallel": True} if parallel else _OPTIONS
    dispatcher: Any = numba.njit(nogil=True, **options)(function)
    with contextlib.suppress(RuntimeError):  # raised if `function` has no source file
        dispatcher._cache = _Cache(function)
    return dispatcher


def read_only(array: Array) -> Array:
    """A view to pass to a kernel, so that one compiled version serves read-only arrays too."""
    view = array.view()
    view.setflags(write=False)
    return view


def address_of(dispatcher: Any, signature: tuple[Any, ...]) -> int:
    """A `parallel` kernel as a C function."""
    dispatcher.compile(signature)
    result = dispatcher.overloads[signature]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name))


def target_cpu(context: Any) -> tuple[str, str]:
    """The LLVM triple and the features of the CPU that code is being generated for."""
    triple, _, features = context.codegen().magic_tuple()
    return triple, features


class _Unoptimised(JITCodeLibrary):
    """Code that is only ever linked into a kernel."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def _translate(function: Any, arguments: tuple[Any, ...], inline: bool) -> Any:
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), _OPTIONS)
    flags.no_compile = flags.no_cpython_wrapper = True
    flags.forceinline = inline
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _Unoptimised(contexts[1].codegen(), function.__qualname__)
    return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library)


def emit_call(
    context: Any, builder: Any, function: Any, kinds: Any, values: Any, inline: bool = False
) -> Any:
    """Emit a call to a helper, with arguments of those Numba types."""
    result = _translate(function, tuple(kinds), inline)
    context.add_linking_libs([result.library])
    return context.call_internal_no_propagate(builder, result.fndesc, result.signature, values)[1]


def helper[Function: Callable[..., Any]](function: Function, *, inline: bool = False) -> Function:
    """Make a function callable from kernels. It takes no keywords, and raises nothing."""

    class Typing(AbstractTemplate):
        key, metadata = function, {"target": "cpu"}

        def generic(self, kinds: tuple[Any, ...], keywords: Any) -> Any:
            return _translate(function, tuple(kinds), inline).signature

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_call(context, builder, function, signature.args, values, inline)

    infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    return function


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A `helper` for an inner loop, whose work is too short to repay a call."""
    return helper(function, inline=True)


def inline_all(*modules: Any) -> None:
    """Compile the functions that both devices share in the same quick way."""
    for module in modules:
        for function in sources.functions_of(module):
            if function is not equations.exp2:
                inlined(function)


inline_all(equations, schedule)
