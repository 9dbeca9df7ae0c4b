"""Setting the engine up in the user's profile, from the wheel that comes with the plugin.

The environment is made by venv and pip where a suitable Python is at hand, and otherwise by uv,
which fetches one. It is built beside the one in use and takes its place only when it works.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from qgis.core import (
    QgsApplication,
    QgsNetworkAccessManager,
    QgsProcessingException,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtCore import QLockFile
from qgis.PyQt.QtNetwork import QNetworkProxy

from . import background, child, packages, processes

_PLUGIN = Path(__file__).resolve().parents[1]
_WATCHDOG = _PLUGIN / "runtime" / "watchdog.py"
_RECEIPT = "wheel.sha256"
# For Python 3.13, pyproj has no wheel that runs on macOS 13 with Apple silicon.
_PYTHON_FOR_UV = ">=3.11,<3.13"
_PYTHON_NAMES = ["python3.12", "python3.13", "python3.11", "python3", "python", "py"]
_IS_SUITABLE = (
    "import ctypes, ensurepip, sqlite3, ssl, sys, venv;"
    "sys.exit(sys.version_info < (3, 11) or sys.maxsize < 2**32)"
)
_PIP_INSTALL = [
    "-m",
    "pip",
    "install",
    "--no-input",
    "--disable-pip-version-check",
    "--only-binary=:all:",
    "--no-cache-dir",
    "--no-compile",  # Python compiles the few modules that are ever imported
]
_IMPORT_CHECK = "import geopandas, nig_gis.cli, numba, pyarrow.compute, rioxarray, scipy.ndimage"
_SCRATCH = ("new", "tmp", "uv")  # the folders of a set-up that is under way
# For the progress bar: the downloads, and what they unpack to.
_PEAK_MEGABYTES = 1150
_TORCH_MEGABYTES = 7000 if sys.platform == "linux" else 1000  # on Linux it brings CUDA

COST = "downloads about 300 MB, takes about 0.8 GB of disk in your QGIS profile"


class _StepFailed(Exception):
    """A program failed; the message is its most telling line."""


def home() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath()) / "nig_gis"


def wheel() -> Path | None:
    return next(_PLUGIN.glob("nig_gis-*.whl"), None)


def installed_python() -> Path:
    return _python_in(home() / "engine")


def is_installed() -> bool:
    """Whether the profile holds the engine of this very plugin."""
    receipt = home() / "engine" / _RECEIPT
    return installed_python().exists() and receipt.exists() and receipt.read_text() == _digest()


def has_torch() -> bool:
    return any((path / "torch").exists() for path in packages.site_packages(home() / "engine"))


def install(feedback: QgsProcessingFeedback, *, torch: bool) -> None:
    """Make a new environment with the engine in it."""
    if (source := wheel()) is None:
        raise QgsProcessingException(
            "This copy of the plugin does not hold the engine: install the plugin from its zip,"
            " or name a Python that has nig-gis in the tool “Set up the engine”."
        )
    try:
        home().mkdir(parents=True, exist_ok=True)
        lock = QLockFile(str(home() / "setup.lock"))
        lock.setStaleLockTime(0)  # stale only when its owner has died
        if not lock.tryLock():
            raise _StepFailed("another set-up is running, or the profile is read-only")
        try:
            _Installation(feedback, torch=torch).run(source)
        finally:
            for name in _SCRATCH:
                shutil.rmtree(home() / name, ignore_errors=True)
            lock.unlock()
    except (_StepFailed, OSError) as error:
        raise QgsProcessingException(
            f"The engine could not be set up ({error}). Check the internet connection, the proxy"
            " under Settings > Options > Network, and that the disk has 2 GB free; then run"
            " “Set up the engine” again, or name there a Python that already has nig-gis."
        ) from None


class _Installation:
    def __init__(self, feedback: QgsProcessingFeedback, *, torch: bool) -> None:
        self.feedback, self.torch = feedback, torch
        self.folder = home() / "new"
        self.python = _python_in(self.folder)
        # Downloads go where they are counted and then removed, and into no cache.
        scratch = dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(home() / "tmp"))
        self.environment = {**processes.clean_environment(), **_proxy_variables(), **scratch}
        self.meter = _Meter(feedback, torch=torch)

    def run(self, wheel: Path) -> None:
        self.feedback.setProgressText("Downloading and unpacking the nig-gis engine")
        self.feedback.pushInfo(f"Installing {wheel} into {home()}")
        (home() / "tmp").mkdir(exist_ok=True)
        wanted = [packages.requirements(wheel, torch=self.torch), ["--no-deps", str(wheel)]]
        failures = []
        for method in (self.with_pip, self.with_uv):
            shutil.rmtree(self.folder, ignore_errors=True)
            try:
                method(wanted)
                packages.trim(self.folder)
                self.run_python(self.python, "-c", _IMPORT_CHECK)
                return self.put_in_use()
            except _StepFailed as failure:
                failures.append(str(failure))
        raise _StepFailed("; ".join(dict.fromkeys(failures)))

    def with_pip(self, wanted: list[list[str]]) -> None:
        """`wanted` holds the arguments of each install, in order."""
        base = next(filter(self.is_suitable, _pythons()), None)
        if base is None:
            raise _StepFailed("no Python 3.11 or later with venv is installed: install one")
        self.feedback.pushInfo(f"Making an environment with {base}")
        self.run_python(base, "-m", "venv", self.folder)
        for arguments in wanted:
            self.run_python(self.python, *_PIP_INSTALL, *arguments)

    def with_uv(self, wanted: list[list[str]]) -> None:
        self.feedback.pushInfo("Trying with uv")
        uv = shutil.which("uv") or self.fetch_uv()
        environment = {
            **self.environment,
            "UV_NO_CACHE": "1",
            "UV_PYTHON_INSTALL_DIR": str(home() / "python"),
            # Trust the system's certificates, for a TLS proxy. Older uv knows only the second.
            "UV_SYSTEM_CERTS": "1",
            "UV_NATIVE_TLS": "1",
        }
        self.run_program(
            [uv, "venv", "--no-project", "--python", _PYTHON_FOR_UV, self.folder], environment
        )
        install = [uv, "pip", "install", "--only-binary=:all:", "--python", self.python]
        for arguments in wanted:
            self.run_program([self.python, _WATCHDOG, *install, *arguments], environment)

    def fetch_uv(self) -> Path:
        # QGIS's own Python may work only with QGIS's variables.
        environment = {**os.environ, **_proxy_variables()}
        environment.pop("PYTHONEXECUTABLE", None)
        if processes.macos_bundle():  # its Python cannot find the standard library by itself
            environment["PYTHONHOME"] = sys.prefix
        python, target = _qgis_python(), home() / "uv"
        fetch = [python, *_PIP_INSTALL, "--no-user", "--target", target, "uv"]
        self.run_program([python, _WATCHDOG, *fetch], environment)
        return target / "bin" / "uv"

    def is_suitable(self, python: str) -> bool:
        try:
            command = processes.python_command(python, "-c", _IS_SUITABLE)
            return child.run(command, self.feedback, lambda line: None) == 0
        except OSError:
            return False

    def run_python(self, python: str | Path, *arguments: str | Path) -> None:
        command = processes.python_command(python, *arguments)
        self.run_program(processes.python_command(python, _WATCHDOG, *command), self.environment)

    def run_program(self, command: list, environment: Mapping[str, str]) -> None:
        """Run a command that must succeed. Its output is shown only if it does not."""
        lines: list[str] = []
        words = list(map(str, command))
        status = child.run(words, self.feedback, lines.append, environment, self.meter.update)
        if status != 0:
            self.feedback.pushConsoleInfo("\n".join(lines))
            errors = [line for line in lines if line.lower().lstrip().startswith("error")]
            raise _StepFailed((errors or lines or [f"exit status {status}"])[-1].strip(" ."))

    def put_in_use(self) -> None:
        # An environment still works after a move, as long as it is run as `python -m`.
        (self.folder / _RECEIPT).write_text(_digest())
        engine, old = home() / "engine", home() / "old"
        shutil.rmtree(old, ignore_errors=True)
        background.stop()  # Windows cannot move the folder of a program that runs
        if engine.exists():
            engine.rename(old)
        self.folder.rename(engine)
        shutil.rmtree(old, ignore_errors=True)


class _Meter:
    """Progress by the bytes on the disk, since installers do not say how much is left."""

    def __init__(self, feedback: QgsProcessingFeedback, *, torch: bool) -> None:
        self.feedback, self.due = feedback, 0.0
        self.expected = _PEAK_MEGABYTES + torch * _TORCH_MEGABYTES

    def update(self) -> None:
        if (started := time.monotonic()) < self.due:
            return
        share = sum(packages.megabytes_in(home() / name) for name in _SCRATCH) / self.expected
        # Should there be more than expected, the bar slows and never fills.
        shown = share if share < 0.9 else 1 - 0.1 * (0.9 / share) ** 9
        self.feedback.setProgress(max(100 * shown, self.feedback.progress()))
        # Counting the bytes may take a tenth of the time, and no more.
        self.due = time.monotonic() + max(0.3, 10 * (time.monotonic() - started))


def _digest() -> str:
    path = wheel()
    return hashlib.sha256(path.read_bytes()).hexdigest() if path else ""


def _python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _qgis_python() -> str:
    """QGIS's own interpreter. On Windows and macOS, sys.executable is QGIS itself."""
    prefix = Path(sys.prefix)
    name = f"python{sys.version_info.major}.{sys.version_info.minor}"
    places = [prefix / "python.exe", prefix / "bin" / name, Path(sys.executable).with_name(name)]
    if bundle := processes.macos_bundle():
        places.append(bundle / "Contents" / "MacOS" / name)
    return next((str(place) for place in places if place.is_file()), "python3")


def _pythons() -> Iterator[str]:
    """Interpreters to build on, best first."""
    if sys.platform == "linux":
        yield _qgis_python()
    path = processes.clean_environment()["PATH"]
    for name in _PYTHON_NAMES:
        # On macOS, this one is a stub that asks to install Apple's developer tools.
        found = shutil.which(name, path=path)
        if found and not (sys.platform == "darwin" and found == "/usr/bin/python3"):
            yield found


def _proxy_variables() -> dict[str, str]:
    """QGIS's proxy, in the form that pip and uv read."""
    proxy = QgsNetworkAccessManager.instance().fallbackProxy()
    if not proxy.hostName():
        return {}
    scheme = "socks5" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@"
    url = f"{scheme}://{login if proxy.user() else ''}{proxy.hostName()}:{proxy.port()}"
    return dict.fromkeys(["http_proxy", "https_proxy"], url)
