import os
from pathlib import Path
from typing import NamedTuple

import pytest

from numba_dnm.cli import command


@pytest.fixture(scope="session", autouse=True)
def _no_download(tmp_path_factory):
    """Without a copy of Parkinson's, a wrong file stands in its place, so nothing fetches it."""
    folder = os.environ.get("NUMBA_DNM_DATA")
    with pytest.MonkeyPatch.context() as patch:
        if folder and (Path(folder) / "parkinsons.data").exists():
            patch.setenv("NUMBA_DNM_DATA", str(Path(folder).resolve()))
        else:
            empty = tmp_path_factory.mktemp("cache")
            (empty / "parkinsons.data").touch()
            patch.setenv("NUMBA_DNM_DATA", str(empty))
        root = str(Path(__file__).parent.parent)
        patch.setenv("PYTHONPATH", root, prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def public_data(_no_download):
    """The folder that has paper/, raw/, classification/ and regression/."""
    folder = Path(os.environ["NUMBA_DNM_DATA"]).parent
    if not (folder / "raw").is_dir():
        pytest.skip("NUMBA_DNM_DATA does not name the paper/ folder of the public test data")
    return folder


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """`run(train, "--dataset", "sonar")` runs a command's module in this process."""

    def run_command(module, *arguments):
        capsys.readouterr()
        status = command.status_of(lambda: module.main([str(part) for part in arguments]))
        return Result(status, *capsys.readouterr())

    return run_command
