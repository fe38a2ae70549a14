"""DataFrames as Arrow tables, and back.

A table that is made here has pandas' usual metadata, so that any Arrow reader gets the index
and the types. What that can't express is kept as plain JSON under the key `glovebox`.
"""

from glovebox.frames.files import serialize
from glovebox.frames.layout import describe, visible
from glovebox.frames.repair import read
from glovebox.frames.tables import to_pandas, to_table

__all__ = ["describe", "read", "serialize", "to_pandas", "to_table", "visible"]
