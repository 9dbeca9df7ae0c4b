"""Settings for a process that is the command line and nothing else. The library makes none."""

import gc
import os
import sys
import traceback
from typing import Any

from nig_gis.core.memory import glibc

# Each library, and the module that imports it only to see whether it is there. That is for
# pyogrio's data frames and numba's np.convolve, which nothing here uses: 0.25 s in all.
_TRIED_BY = {
    "pandas": "pyogrio._compat",
    "geopandas": "pyogrio._compat",
    "scipy.linalg": "numba.np.arraymath",
}
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for its settings


def tune() -> None:
    # Our kernels have their own threads, and OpenBLAS would start more that spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What Arrow frees is then there for NumPy and GEOS to use.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imports and files make a great many objects and few cycles, so most collections are wasted.
    gc.set_threshold(500_000, 10, 10)
    sys.meta_path.insert(0, _OptionalImportBlocker())
    # Otherwise glibc returns each tile's arrays to the system, which must zero them again.
    if library := glibc():
        library.mallopt(_MMAP_THRESHOLD, 32 << 20)
        library.mallopt(_TRIM_THRESHOLD, 16 << 20)


class _OptionalImportBlocker:
    """Makes those imports fail. Any other module can still import the libraries."""

    def find_spec(self, name: str, *where: Any, **more: Any) -> None:
        if name not in _TRIED_BY:
            return
        for frame, _ in traceback.walk_stack(sys._getframe()):
            importer = frame.f_globals.get("__name__"), frame.f_code.co_name
            if importer == (_TRIED_BY[name], "<module>"):
                raise ModuleNotFoundError(name=name)
