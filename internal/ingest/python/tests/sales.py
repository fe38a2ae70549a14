"""One small table, for the tests of all the ways in which it can be saved."""

import re

from rig import reads

SALES = """date,region,code,units,price
2024-01-15,North,007,12,1234.5
2024-02-03,Far South,012,1500,19.99
2024-03-28,East,120,3,-5.25
"""
FRAME = "date:date,region:string,code:string,units:integer,price:float\n" + SALES.partition("\n")[2]


def sales_with(*old_new):
    """Make all the replacements at once."""
    pairs = dict(zip(old_new[::2], old_new[1::2], strict=True))
    return re.sub("|".join(map(re.escape, pairs)), lambda old: pairs[old[0]], SALES)


def twin(file, *notes):
    return reads(file, FRAME, *notes)
