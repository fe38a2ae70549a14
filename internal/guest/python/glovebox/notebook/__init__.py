"""A notebook's `!commands` and `%magics`. Only code that is not valid Python gets here."""
