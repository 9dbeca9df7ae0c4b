"""What the engine's environment holds, which is only what the tools use. This needs no QGIS."""

from __future__ import annotations

import email
import os
import re
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

_NEVER_IMPORTED = {"matplotlib"}  # QGIS draws the results
# NumPy's tests stay, since some of its versions import them.
_NEVER_READ = [
    "pip",
    "pip-*.dist-info",
    "pyarrow/include",
    "pyarrow/*flight*",
    "scipy/**/tests",
    *(f"{name}/tests" for name in ("geopandas", "numba", "pandas", "pyarrow", "shapely", "xarray")),
]


def requirements(wheel: Path, *, torch: bool) -> list[str]:
    """The wheel's requirements, less those that only the library's other users have."""
    with zipfile.ZipFile(wheel) as archive:
        name = next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        listed = email.message_from_bytes(archive.read(name)).get_all("Requires-Dist", [])
    wanted = []
    for line in listed:
        requirement, _, extra = (part.strip() for part in line.partition("; extra =="))
        is_needed = extra == '"torch"' and torch if extra else "extra ==" not in line
        if is_needed and re.split(r"[^\w-]", requirement)[0] not in _NEVER_IMPORTED:
            wanted.append(requirement)
    return wanted


def site_packages(environment: Path) -> list[Path]:
    return [*environment.glob("Lib/site-packages"), *environment.glob("lib/*/site-packages")]


def trim(environment: Path) -> None:
    """Delete the packages' own tests, and their other parts that the engine never reads."""
    for folder in site_packages(environment):
        for path in [path for pattern in _NEVER_READ for path in folder.glob(pattern)]:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)


def megabytes_in(folder: Path) -> float:
    """The size of a folder, which may be changing meanwhile."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total / 1e6
