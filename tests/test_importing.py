"""Importing any part of the library says nothing, and leaves the process as it was."""

import subprocess
import sys

# What the libraries do as they load is their own affair, so they are loaded first.
SCRIPT = """
import atexit, importlib.util, logging, multiprocessing, os, pkgutil, signal, sys, threading
import warnings
import geopandas, matplotlib.pyplot, numba, numpy, pandas, pyarrow.parquet, pyogrio, rasterio
import rasterio.features, rioxarray, scipy.fft, scipy.ndimage, scipy.sparse, scipy.spatial, xarray

extras = {"torch": "nig_gis.nn", "dask_geopandas": ("nig_gis.curves.dask", "nig_gis.cli")}
left_out = ["nig_gis.__main__"]
for extra, users in extras.items():
    importlib.import_module(extra) if importlib.util.find_spec(extra) else left_out.append(users)


def state():
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    return {
        "accessors": [dir(kind) for kind in (geopandas.GeoDataFrame, xarray.DataArray)],
        "environment": dict(os.environ),
        "exit handlers": atexit._ncallbacks(),
        "hooks": (sys.excepthook, warnings.showwarning, list(sys.meta_path), list(sys.path)),
        "logging": (logging.root.level, [h for x in loggers for h in getattr(x, "handlers", [])]),
        "matplotlib": (dict(dict.items(matplotlib.rcParams)), list(matplotlib.colormaps)),
        "numpy": (numpy.geterr(), numpy.get_printoptions(), numpy.random.get_state()[1].tolist()),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "start method": multiprocessing.get_start_method(allow_none=True),
        "threads": threading.active_count(),
        "warning filters": list(warnings.filters),
    }


before = state()
import nig_gis

for module in pkgutil.walk_packages(nig_gis.__path__, "nig_gis.", onerror=str):
    if not any(map(module.name.startswith, left_out)):
        importlib.import_module(module.name)
assert "nig_gis.zones.kernel.sweep" in sys.modules
print(*(name for name, value in state().items() if value != before[name]), sep=", ", end="")
"""


def test_importing_prints_nothing_and_changes_nothing_global():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
