"""Modules that user code can import under their own top-level names."""
