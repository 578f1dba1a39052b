"""`load` raises ValueError for a corrupt file, and never returns different contents."""

import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

from numba_dnm import fit, load

SAVED = Path(__file__).parents[1] / "saved"
NAMES = [
    "format-2/regression.dnm",
    "format-2/classes-rules.dnm",
    "format-2/forecaster.dnm",
    "classes-1.dnm",
    "regression-rules-1.dnm",
]
MESSAGE = "cut short or damaged|not a numba_dnm model file"


def truncate(content, offset, rng):
    return content[:offset]


def zero_range(content, offset, rng):
    length = min(int(rng.choice([1, 4, 12, 64, 512])), len(content) - offset)
    return content[:offset] + bytes(length) + content[offset + length :]


def flip_bit(content, offset, rng):
    flipped = content[offset] ^ 1 << int(rng.integers(8))
    return content[:offset] + bytes([flipped]) + content[offset + 1 :]


@pytest.mark.parametrize("corrupt", [truncate, zero_range, flip_bit])
@pytest.mark.parametrize("name", NAMES)
def test_random_corruption(name, corrupt, tmp_path):
    """Only a change to unused zip metadata, such as a timestamp, may load."""
    content, path = (SAVED / name).read_bytes(), tmp_path / "model.dnm"
    expected, rng = pickle.dumps(load(SAVED / name)), np.random.default_rng(0)
    directory_offset, error_count = content.index(b"PK\x01\x02"), 0
    offsets = rng.integers([0, directory_offset], [directory_offset, len(content)], (150, 2))
    for offset in offsets.ravel().tolist():
        path.write_bytes(corrupt(content, offset, rng))
        try:
            actual = pickle.dumps(load(path))
        except ValueError as error:
            assert type(error) is ValueError and re.search(MESSAGE, str(error))
            error_count += 1
        else:
            assert actual == expected, f"different contents after corruption at offset {offset}"
    assert error_count > offsets.size / 2


def test_every_bit_flip_in_the_header_of_a_large_array(tmp_path):
    """zipfile reads a member of over 4 KB in parts, and checks its CRC only after the last."""
    X, path = np.random.default_rng(0).normal(size=(50, 2)), tmp_path / "model.dnm"
    fit(X, X[:, 0] > 0, preset="paper", epochs=3000, random_state=0).save(path)
    with zipfile.ZipFile(path) as archive:
        member = max(archive.infolist(), key=lambda member: member.file_size)
    assert member.file_size > 8192
    content = path.read_bytes()
    start = content.index(b"\x93NUMPY", member.header_offset)
    for bit in range(8 * 80):
        corrupt = bytearray(content)
        corrupt[start + bit // 8] ^= 1 << bit % 8
        path.write_bytes(corrupt)
        with pytest.raises(ValueError, match="cut short or damaged"):
            load(path)
