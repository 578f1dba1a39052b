"""Weka's ARFF files, whose attributes declare categories and the formats of dates."""

import re

from numba_dnm.reading.dialect import find_dialect
from numba_dnm.reading.notation import pd
from numba_dnm.reading.settings import Settings
from numba_dnm.reading.sheet import Cells, Sheet, pa
from numba_dnm.reading.text_files import Lines, read_chunks

_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:\\.|[^'])*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.I)
# Java's letters for the parts of a date; where their number matters, the run is listed.
_CODES = dict(zip("yMdDHhmsSaZXzE", "YmdjHIMSfpzzZa", strict=True))
_CODES |= {"yy": "y", "MMM": "b", "MMMM": "B", "EEEE": "A"}


def open_arff(name: str, lines: Lines, given: Settings) -> Sheet:
    names, kinds = [], []
    for line in map(str.strip, lines):
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            names.append(attribute[1].strip("'\"").replace("\\'", "'"))
            kinds.append(attribute[2])
    if not kinds:
        raise ValueError("it has no @attribute lines, which an ARFF file needs")
    head = [line for line in lines.peek() if line.strip()[:1] not in "%"]
    if "".join(head).lstrip().startswith("{") or "relational" in map(str.lower, kinds):
        raise ValueError("sparse and relational ARFF are not supported: save it as plain ARFF")
    levels = [kind.strip("{}") + "\n" for kind in kinds if kind.startswith("{")]
    separator = "," if "," in "".join(head) else "\t" if "\t" in "".join(head) else " "
    dialect = find_dialect(head + levels, separator)._replace(escapechar="\\")
    raw_chunks = read_chunks(lines, range(len(kinds), len(kinds) + 1), dialect, "%")
    chunks = (_with_dates(cells.check_row_lengths(), kinds) for cells in raw_chunks)
    nominal = {column for column, kind in zip(names, kinds, strict=True) if kind.startswith("{")}
    return Sheet(name, names, True, chunks, given, declared=nominal)


def _with_dates(cells: Cells, kinds: list[str]) -> Cells:
    """Rewrite the dates of a declared format in a form that can be read in only one way."""
    for index, kind in enumerate(kinds):
        if declared := re.match(r"""date\s+(["']?)(.+?)\1\s*(%.*)?$""", kind, re.I):
            layout = re.sub(r"'([^']*)'|([A-Za-z])\2*", _code, declared[2].replace("\\", ""))
            texts = cells.columns[index].to_pandas().str.strip().replace("?", None)
            times = pd.to_datetime(texts, format=layout, errors="coerce", utc=True)
            if (wrong := (times.isna() & texts.notna()).to_numpy()).any():
                row, text = cells.rows[wrong][0], texts[wrong].iloc[0]
                raise ValueError(f"row {row} has {text!r}, which is no date as {declared[2]}")
            # The century of a two-digit year is settled later, as in any other file.
            plain = "%d %b %y %T" if "%y" in layout else "%FT%T.%f" + "Z" * ("%z" in layout.lower())
            written = pa.array(times.dt.strftime(plain), pa.string(), from_pandas=True)
            cells.columns[index] = pa.chunked_array([written])
    return cells


def _code(part: re.Match[str]) -> str:
    """`strptime`'s code for a run of one letter; quoted text stands for itself."""
    return "%" + _CODES.get(part[0], _CODES.get(part[2], part[2])) if part[2] else part[1]
