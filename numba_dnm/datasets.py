"""The paper's four data sets. data/README.md credits them."""

import contextlib
import csv
import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm._util.writing import atomic_open
from numba_dnm.inputs.problem import Data
from numba_dnm.inputs.tables import Table
from numba_dnm.options import Options

NAMES = ("ionosphere", "parkinsons", "sonar", "vertebral")  # the paper's D1 to D4
POSITIVE = {"ionosphere": "g", "parkinsons": "1", "sonar": "R", "vertebral": "AB"}

PARKINSONS_URL = (
    "https://archive.ics.uci.edu/ml/machine-learning-databases/parkinsons/parkinsons.data"
)
_PARKINSONS_SHA256 = "34cc0f15815bf6daf4558e494ce6c0a2a99d45513b2a2637bc661e05a5fe9fae"
_LARGEST_DOWNLOAD = 1 << 20


class Dataset(NamedTuple):
    X: Array
    labels: Array  # as text, as in the source
    positive: str  # the paper's positive class
    feature_names: list[str]
    target_name: str


class UnavailableError(OSError):
    """A data set is not here and could not be fetched."""


def load(name: str) -> tuple[Array, Array]:
    """One of the paper's data sets, as arrays.

    Parameters
    ----------
    name : {"ionosphere", "parkinsons", "sonar", "vertebral"}
        Parkinson's is downloaded on first use; the others come with the package.

    Returns
    -------
    X : ndarray of shape (n_rows, n_columns)
    y : ndarray of shape (n_rows,)
        1 for the paper's positive class, and 0 for the other.
    """
    dataset = read(name)
    return dataset.X, (dataset.labels == dataset.positive).astype(np.int64)


def read(name: str) -> Dataset:
    """One of the paper's data sets, with its own labels and column names.

    Parameters
    ----------
    name : {"ionosphere", "parkinsons", "sonar", "vertebral"}

    Returns
    -------
    Dataset
        `X` has shape (n_rows, n_columns) and `labels` (n_rows,).
    """
    if name not in NAMES:
        raise ValueError(f"there is no data set {name!r}: choose one of {', '.join(NAMES)}")
    if name == "parkinsons":
        return _parkinsons()
    package = Path(__file__).parent
    folder = package / "data" if (package / "data").is_dir() else package.parent / "data"
    return _parse((folder / f"{name}.csv").read_bytes(), "class", POSITIVE[name])


def as_data(name: str, options: Options) -> Data:
    """A data set ready to evaluate, with the paper's positive class unless `options` has one."""
    dataset = read(name)
    table = Table(dataset.X, dataset.feature_names)
    data = Data.read(table, dataset.labels, options.fill(positive=dataset.positive))
    return replace(data, target=replace(data.target, name=dataset.target_name))


def _parse(content: bytes, target: str, positive: str) -> Dataset:
    header, *rows = filter(None, csv.reader(content.decode("utf-8-sig").splitlines()))
    indices = [index for index, name in enumerate(header) if name not in (target, "name")]
    X = np.array([[float(row[index]) for index in indices] for row in rows])
    labels = np.array([row[header.index(target)] for row in rows])
    return Dataset(X, labels, positive, [header[index] for index in indices], target)


def fingerprint(dataset: Dataset) -> str:
    """A hash of the parsed values, which line endings and spellings of numbers do not change."""
    content = dataset.X.astype("<f8").tobytes() + ",".join(dataset.labels).encode()
    return hashlib.sha256(content).hexdigest()


def _checked_parkinsons(content: bytes) -> Dataset | None:
    try:
        dataset = _parse(content, "status", POSITIVE["parkinsons"])
    except (ValueError, IndexError, csv.Error):
        return None
    return dataset if fingerprint(dataset) == _PARKINSONS_SHA256 else None


def _parkinsons() -> Dataset:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    path = Path(os.environ.get("NUMBA_DNM_DATA") or cache / "numba_dnm") / "parkinsons.data"
    mend = f"save {PARKINSONS_URL} as {path}, or point NUMBA_DNM_DATA at a folder that has it"
    if path.exists():
        if dataset := _checked_parkinsons(path.read_bytes()):
            return dataset
        raise UnavailableError(f"{path} does not hold the Parkinson's data: {mend}")
    import http.client  # slow to import, and rarely needed
    import urllib.request

    try:
        with urllib.request.urlopen(PARKINSONS_URL, timeout=20) as response:
            content = response.read(_LARGEST_DOWNLOAD)
    except (OSError, http.client.HTTPException) as error:
        raise UnavailableError(f"could not download Parkinson's ({error}): {mend}") from None
    if not (dataset := _checked_parkinsons(content)):
        raise UnavailableError(f"the download was not the Parkinson's data: {mend}")
    if path.is_absolute() or "NUMBA_DNM_DATA" in os.environ:  # with no home, "~" stays relative
        with contextlib.suppress(OSError):  # a read-only cache costs only another download
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_open(path) as file:
                file.write(content)
    return dataset
