"""Where older code finds IPython.display."""
