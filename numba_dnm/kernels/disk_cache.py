"""Loading either device's kernels from a cache directory that has become read-only."""

import contextlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import caching


class _ReadOnlyLocator(caching.InTreeCacheLocator):
    """The package's `__pycache__`, for when Numba finds no writable cache directory."""

    def ensure_cache_path(self) -> None:
        """Skip Numba's write test, which rejects a read-only directory."""


LOCATOR_CLASSES = (*caching.CacheImpl._locator_classes, _ReadOnlyLocator)


def _is_read_only(locator: Any) -> bool:
    """Whether the directory of `locator` exists and fails Numba's write test."""
    if not Path(locator.get_cache_path()).is_dir():
        return False
    try:
        locator.ensure_cache_path()
    except OSError:
        return True
    return False


class ReadOnlyCacheMixin:
    """Makes a Numba cache search read-only directories too, and ignore a failure to save."""

    def _iter_cache_files(self: Any) -> Iterator[Any]:
        """Yield the file that Numba selected, then those that it rejected as read-only."""
        yield self._cache_file
        locator_classes = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        if numba.config.CACHE_DIR:
            locator_classes.insert(0, caching.UserProvidedCacheLocator)
        for locator_class in locator_classes:
            locator = locator_class(self._py_func, inspect.getfile(self._py_func))
            if _is_read_only(locator):
                yield type(self._cache_file)(
                    locator.get_cache_path(), self._impl.filename_base, locator.get_source_stamp()
                )

    def _load_overload(self: Any, sig: Any, target_context: Any) -> Any:
        key = self._index_key(sig, target_context.codegen())
        for cache_file in self._iter_cache_files():
            with contextlib.suppress(OSError):  # an unreadable index is a cache miss
                if (payload := cache_file.load(key)) is not None:
                    return self._impl.rebuild(target_context, payload)
        return None

    def save_overload(self: Any, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # on a full or read-only disk, the next start recompiles
            self._save_overload(sig, data)
