"""Users' files as tables: `opening` gives a file's cells, and `columns` says what they mean."""

from numba_dnm.reading.frames import read_table

__all__ = ["read_table"]
