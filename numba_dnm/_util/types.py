"""Type aliases."""

import os
from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type PathLike = str | os.PathLike[str]

# Users' data comes in too many containers to list, most of them from optional libraries.
type TableLike = Any  # (n_rows, n_columns): an array, a list of rows, or a frame
type ColumnLike = Any  # (n_rows,): an array, a list or a Series
type JsonDict = dict[str, Any]  # as `json` reads and writes it
