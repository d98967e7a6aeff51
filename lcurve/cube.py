"""`Cube`, the type of a sweep's results, for editors and type checkers.

At run time a cube is a plain `xarray.Dataset`, and `accessor.py` makes the methods of
`cube.lcurve` on demand. Neither tool can see those, so `cube.pyi` spells them out.
"""

from xarray import Dataset as Cube

__all__ = ["Cube"]
