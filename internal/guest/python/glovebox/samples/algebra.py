"""Solving and simplifying with SymPy."""

import sympy

side = sympy.Symbol("side")
sympy.solve(side**2 - 4, side)
str(sympy.simplify(sympy.diff(side * sympy.sin(side), side)))
