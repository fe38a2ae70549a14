"""What runs inside a Python sandbox."""
