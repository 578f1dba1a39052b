"""Where a study's files go."""

from pathlib import Path

from numba_dnm._util.types import PathLike

PAGE, FIGURES, TABLES = "report.html", "figures", "tables"


def refuse_input(folder: Path, source: PathLike) -> None:
    """The study's files must not be able to take the place of one that it reads."""
    written = [(folder / name).resolve() for name in (PAGE, FIGURES, TABLES)]
    if any(Path(source).resolve().is_relative_to(path) for path in written):
        raise ValueError(
            f"the study would write where its input {source} is: choose another folder"
        )


def make_folder(folder: Path) -> None:
    if folder.is_file():
        raise ValueError(f"{folder} is a file, but the study writes a folder")
    for name in (FIGURES, TABLES):
        (folder / name).mkdir(parents=True, exist_ok=True)
