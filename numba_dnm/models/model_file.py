"""The model file: a NumPy .npz archive with a JSON header and no pickle.

The header is a tree of plain values, in which {"$array": name} stands for a member of the archive.
A key is part of the format: to change one, raise VERSION and add a step to `migrations`.
"""

import contextlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from numba_dnm._util.types import Array, JsonDict, PathLike
from numba_dnm._util.writing import atomic_open
from numba_dnm.inputs.column_types import KINDS, PLAIN, ColumnType
from numba_dnm.inputs.encoding_base import Encoding
from numba_dnm.inputs.encodings import ENCODINGS
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.tables import Origin
from numba_dnm.inputs.targets import Target
from numba_dnm.models.migrations import MIGRATIONS

FORMAT, VERSION = "numba_dnm", 3
_ARRAY = "$array"

# Each field's key in the file.
_TYPE_KEYS = {
    "kind": "holds",
    "unit": "in_unit",
    "decimal": "decimal_mark",
    "date_order": "dates",
    "first_year": "century_from",
    "has_zone": "zoned",
    "utc_offset": "zone_seconds",
    "zone_name": "zone_name",
    "transitions": "zone_transitions",
    "is_ordered": "ordered",
    "folds_ambiguous_case": "folds_ambiguous_case",
}
_ORIGIN_KEYS = {
    "columns": "all_columns",
    "header": "has_header",
    "missing": "missing_marks",
    "not_missing": "value_marks",
    "decimal_commas": "has_decimal_commas",
}
_TARGET_KEYS = {
    "classes": "labels",
    "positive": "positive_index",
    "threshold": "cutoff",
    "centre": "offset",
    "scale": "unit",
    "name": "column",
    "loss_name": "trained_by",
    "columns": "offsets_and_units",
    "quantile": "aimed_share",
    "never_negative": "floored_at_zero",
}


def write(path: PathLike, features: Features, target: Target, own: JsonDict) -> None:
    """`own` has the kind of predictor and its contents: arrays, and values that JSON can hold."""
    described = _by_key(target, _TARGET_KEYS)
    if target.classes is not None and target.classes.dtype == object:
        described["labels"] = [np.asarray(label).item() for label in target.classes]
    document = {"format": FORMAT, "version": VERSION, "target": described, **own}
    arrays: dict[str, Array] = {}

    def set_aside(array: Array) -> dict[str, str]:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"a model file cannot hold {array!r}")
        arrays[name := f"array{len(arrays)}"] = array
        return {_ARRAY: name}

    text = json.dumps(document | _describe_features(features), default=set_aside)
    with atomic_open(path) as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)  # type: ignore[arg-type]


@contextlib.contextmanager
def report_damage(path: PathLike) -> Iterator[None]:
    """Convert any failure to decode the contents of `path` into the documented ValueError.

    zipfile, its decompressors and NumPy raise many undocumented exception types on corrupt input.
    """
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        message = f"{path} is cut short or damaged: copy it or save the model again"
        raise ValueError(message) from error


def read(path: PathLike) -> tuple[Features, Target, JsonDict]:
    """The feature step, the target and the whole document, in today's format."""
    with Path(path).open("rb") as file:
        is_archive = b"PK\x03\x04".startswith(file.read(4))
        file.seek(0)
        with report_damage(path):
            document = _unpack(file) if is_archive else {}
            if document.get("format") == FORMAT and document["version"] <= VERSION:
                for version in range(document["version"], VERSION):
                    document = MIGRATIONS[version](document)
                return _features(document), _target(document["target"]), document
    if document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a numba_dnm model file")
    raise ValueError(
        f"{path} has format version {document['version']}, from a newer numba_dnm; this one reads "
        f"up to version {VERSION}: upgrade numba_dnm"
    )


def _unpack(file: BinaryIO) -> JsonDict:
    """The header with its arrays. Format 1 had them beside it, under their own names."""
    with zipfile.ZipFile(file) as archive:
        # NumPy parses a member before its CRC is checked, and a corrupt shape skips that check.
        if (corrupt_name := archive.testzip()) is not None:
            raise ValueError(f"archive member {corrupt_name!r} fails its CRC check")
        if "header.npy" not in archive.namelist():
            return {}
        arrays = {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
            for name in archive.namelist()
        }
    header = json.loads(
        arrays.pop("header").tobytes(),
        object_hook=lambda node: arrays.pop(node[_ARRAY]) if list(node) == [_ARRAY] else node,
    )
    return arrays | header if isinstance(header, dict) else {}


def expect_shapes(*pairs: tuple[Array, tuple[int, ...]]) -> None:
    """The kernels check no bounds, so a file's arrays must fit each other."""
    if any(array.shape != shape for array, shape in pairs):
        raise ValueError("the arrays do not fit each other")


def _by_key(part: object, keys: Mapping[str, str]) -> JsonDict:
    return {key: getattr(part, field) for field, key in keys.items()}


def _by_field(saved: JsonDict, keys: Mapping[str, str]) -> JsonDict:
    return {field: saved[key] for field, key in keys.items() if key in saved}


def _describe_features(features: Features) -> JsonDict:
    columns = []
    for index, name in enumerate(features.names):
        column: JsonDict = {"name": name}
        if index in features.types:
            column |= _by_key(features.types[index], _TYPE_KEYS)
        if index in features.levels:
            column["levels"] = features.levels[index]
        if name in features.left_out:
            column["unused"] = features.left_out[name]
        columns.append(column)
    return {
        "columns": columns,
        "has_names": features.named,
        "training_ranges": features.ranges,
        "source_file": _by_key(features.origin, _ORIGIN_KEYS),
        "source_target": _by_key(features.origin.target_type, _TYPE_KEYS),
        "inputs": [{"encoding": e.kind, **_by_key(e, e.file_keys)} for e in features.encodings],
    }


def _features(document: JsonDict) -> Features:
    columns = document["columns"]
    types = {
        n: ColumnType(**_by_field(column, _TYPE_KEYS))
        for n, column in enumerate(columns)
        if len(column) > 1
    }
    target_type = ColumnType(**_by_field(document["source_target"], _TYPE_KEYS))
    features = Features(
        [column["name"] for column in columns],
        document["has_names"],
        {index: each for index, each in types.items() if each != PLAIN},
        {index: columns[index]["levels"] for index, each in types.items() if each.has_levels},
        document["training_ranges"],
        {column["name"]: column["unused"] for column in columns if "unused" in column},
        Origin(**_by_field(document["source_file"], _ORIGIN_KEYS), target_type=target_type),
        tuple(map(_encoding, document["inputs"])),
    )
    expect_shapes((features.ranges, (2, len(columns))))
    if not (
        all(each.kind in KINDS for each in types.values())
        and 0 <= features.needed[0] <= features.needed[-1] < len(columns)
        and all(each.fits(features.levels) for each in features.encodings)
    ):
        raise ValueError("the inputs do not fit the columns")
    return features


def _encoding(saved: JsonDict) -> Encoding:
    kind = ENCODINGS[saved["encoding"]]
    arrays = {
        field: np.array(array, np.int64 if array.dtype.kind == "i" else float, order="C")
        for field, array in _by_field(saved, kind.file_keys).items()
    }
    return kind(**arrays | {"columns": arrays["columns"].astype(np.int64)})


def _target(saved: JsonDict) -> Target:
    fields = _by_field(saved, _TARGET_KEYS)
    if isinstance(fields["classes"], list):
        fields["classes"] = np.array(fields["classes"], object)
    return Target(**fields)
