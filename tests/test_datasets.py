import functools
import http.server
import threading

import numpy as np
import pandas as pd
import pytest

from numba_dnm import datasets

MADE_UP = b"name,a,status,b\nfirst,1.50,1,2\nsecond,3,0,4\n"


@pytest.mark.parametrize(
    ("name", "shape", "n_positive"),
    [("ionosphere", (351, 34), 225), ("sonar", (208, 60), 97), ("vertebral", (310, 6), 210)],
)
def test_the_shipped_sets_have_the_papers_positive_classes(name, shape, n_positive):
    X, y = datasets.load(name)
    assert (X.shape, y.sum()) == (shape, n_positive)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("ionosphere", "ionosphere.data"),
        ("sonar", "sonar.all-data"),
        ("vertebral", "column_2C.dat"),
    ],
)
def test_the_shipped_values_equal_the_originals(public_data, name, file):
    original = pd.read_csv(public_data / "paper" / file, sep="[, ]", header=None, engine="python")
    dataset = datasets.read(name)
    np.testing.assert_array_equal(dataset.X, original.iloc[:, :-1])
    np.testing.assert_array_equal(dataset.labels, original.iloc[:, -1])


def test_parkinsons_comes_from_the_named_folder(public_data):
    X, y = datasets.load("parkinsons")
    assert (X.shape, y.sum()) == ((195, 22), 147)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A loopback server's file, which stands in for Parkinson's."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    expected = datasets.Dataset(np.array([[1.5, 2], [3, 4]]), np.array(["1", "0"]), "1", [], "")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(datasets, "PARKINSONS_URL", f"http://127.0.0.1:{server.server_port}/p")
        monkeypatch.setattr(datasets, "_PARKINSONS_SHA256", datasets.fingerprint(expected))
        monkeypatch.setenv("NUMBA_DNM_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "p"
        server.shutdown()


def test_a_download_is_checked_by_value_and_kept(served):
    served.write_bytes(MADE_UP.replace(b"\n", b"\r\n"))
    assert datasets.load("parkinsons")[1].tolist() == [1, 0]
    served.unlink()
    assert datasets.load("parkinsons")[0].tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize("content", [None, b"<html>", MADE_UP.replace(b"3", b"5")])
def test_a_bad_download_says_which_file_to_put_where(served, content):
    if content:
        served.write_bytes(content)
    with pytest.raises(OSError, match=r"save http.* as .*cache.parkinsons\.data"):
        datasets.load("parkinsons")
    assert not (served.parent / "cache").exists()
