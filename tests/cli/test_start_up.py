"""What a run of the command loads, and what a first run compiles."""

import pytest

LOADED = """
import atexit, sys
heavy = {"pandas", "geopandas", "scipy.linalg", "numba.np.polynomial.polynomial_core"}
atexit.register(lambda: print("loaded:", *heavy & {*sys.modules}, file=sys.stderr))
"""


@pytest.mark.parametrize("ending", ["shp", "gpkg"])
def test_smoothing_a_file_loads_neither_pandas_nor_the_compiler(start, sample_data, ending):
    words = "smooth", sample_data / "land_classes.gpkg", "-o", f"out.{ending}", "--overwrite"
    start(*words).communicate()  # which may compile
    said = start(*words, first=LOADED).communicate()[1].splitlines()
    assert said[-2].startswith("30 features")
    assert said[-1] == "loaded:", "after a new numba, test it and tell core/kernel_cache.py"
