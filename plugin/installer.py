"""Setting the engine up in the user's profile, from the wheel that comes with the plugin.

The environment is made by venv and pip where a suitable Python is at hand, and otherwise by uv,
which fetches one. It is built beside the one in use and takes its place only when it works.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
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

from . import child

_HERE = Path(__file__).resolve().parent
_WATCHDOG = _HERE / "watchdog.py"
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
]
_LINES_OF_A_USUAL_INSTALL = 150


class _StepFailed(Exception):
    """A program failed; the message is its most telling line."""


def home() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath()) / "nig_gis"


def wheel() -> Path | None:
    return next(_HERE.glob("nig_gis-*.whl"), None)


def installed_python() -> Path:
    return _python_in(home() / "engine")


def is_installed() -> bool:
    """Whether the profile holds the engine of this very plugin."""
    receipt = home() / "engine" / _RECEIPT
    return installed_python().exists() and receipt.exists() and receipt.read_text() == _digest()


def has_torch() -> bool:
    layouts = ["Lib/site-packages/torch", "lib/*/site-packages/torch"]
    return any(path for layout in layouts for path in (home() / "engine").glob(layout))


def install(feedback: QgsProcessingFeedback, *, torch: bool) -> None:
    """Make a new environment with the engine in it."""
    if wheel() is None:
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
            _Installation(feedback, f"{wheel()}{'[torch]' if torch else ''}").run()
        finally:
            shutil.rmtree(home() / "new", ignore_errors=True)
            shutil.rmtree(home() / "uv", ignore_errors=True)
            lock.unlock()
    except (_StepFailed, OSError) as error:
        raise QgsProcessingException(
            f"The engine could not be set up ({error}). Check the internet connection, the proxy"
            " under Settings > Options > Network, and that the disk has 2 GB free; then run"
            " “Set up the engine” again, or name there a Python that already has nig-gis."
        ) from None


class _Installation:
    def __init__(self, feedback: QgsProcessingFeedback, requirement: str) -> None:
        self.feedback = feedback
        self.requirement = requirement
        self.folder = home() / "new"
        self.python = _python_in(self.folder)
        self.environment = {**child.clean_environment(), **_proxy_variables()}
        self.lines_seen = 0

    def run(self) -> None:
        self.feedback.setProgressText("Setting up the nig-gis engine; this takes a few minutes")
        failures = []
        for method in (self.with_pip, self.with_uv):
            shutil.rmtree(self.folder, ignore_errors=True)
            try:
                method()
                self.step(self.python, "-c", "import geopandas, nig_gis.cli, numba, rasterio")
                return self.put_in_use()
            except _StepFailed as failure:
                failures.append(str(failure))
        raise _StepFailed("; ".join(dict.fromkeys(failures)))

    def with_pip(self) -> None:
        base = next(filter(self.is_suitable, _pythons()), None)
        if base is None:
            raise _StepFailed("no Python 3.11 or later with venv is installed: install one")
        self.feedback.pushInfo(f"Making an environment with {base}")
        self.step(base, "-m", "venv", self.folder)
        self.step(self.python, *_PIP_INSTALL, self.requirement)

    def with_uv(self) -> None:
        self.feedback.pushInfo("Trying with uv")
        uv = shutil.which("uv") or self.fetch_uv()
        environment = {
            **self.environment,
            "UV_PYTHON_INSTALL_DIR": str(home() / "python"),
            # Trust the system's certificates, for a TLS proxy. Older uv knows only the second.
            "UV_SYSTEM_CERTS": "1",
            "UV_NATIVE_TLS": "1",
        }
        self.follow(
            [uv, "venv", "--no-project", "--python", _PYTHON_FOR_UV, self.folder], environment
        )
        install = [uv, "pip", "install", "--compile-bytecode", "--only-binary=:all:"]
        install += ["--python", self.python, self.requirement]
        self.follow([self.python, _WATCHDOG, *install], environment)

    def fetch_uv(self) -> Path:
        # QGIS's own Python may work only with QGIS's variables.
        environment = {**os.environ, **_proxy_variables()}
        environment.pop("PYTHONEXECUTABLE", None)
        if child.macos_bundle():  # its Python cannot find the standard library by itself
            environment["PYTHONHOME"] = sys.prefix
        python, target = _qgis_python(), home() / "uv"
        fetch = [python, *_PIP_INSTALL, "--no-user", "--target", target, "uv"]
        self.follow([python, _WATCHDOG, *fetch], environment)
        return target / "bin" / "uv"

    def is_suitable(self, python: str) -> bool:
        try:
            command = child.python_command(python, "-c", _IS_SUITABLE)
            return child.run(command, self.feedback, lambda line: None) == 0
        except OSError:
            return False

    def step(self, python: str | Path, *arguments: str | Path) -> None:
        command = child.python_command(python, *arguments)
        self.follow(child.python_command(python, _WATCHDOG, *command), self.environment)

    def follow(self, command: list, environment: Mapping[str, str]) -> None:
        """Run a command that must succeed, and show its output."""
        lines: list[str] = []

        def on_line(line: str) -> None:
            lines.append(line.strip())
            self.lines_seen += 1
            self.feedback.pushConsoleInfo(line)
            # Installers do not say how much is left, so the bar slows as it fills.
            self.feedback.setProgress(
                100 - 100 / 5 ** (self.lines_seen / _LINES_OF_A_USUAL_INSTALL)
            )

        status = child.run(list(map(str, command)), self.feedback, on_line, environment)
        if status != 0:
            errors = [line for line in lines if line.lower().startswith("error")]
            raise _StepFailed((errors or lines or [f"exit status {status}"])[-1].rstrip("."))

    def put_in_use(self) -> None:
        # An environment still works after a move, as long as it is run as `python -m`.
        (self.folder / _RECEIPT).write_text(_digest())
        engine, old = home() / "engine", home() / "old"
        shutil.rmtree(old, ignore_errors=True)
        if engine.exists():
            engine.rename(old)
        self.folder.rename(engine)
        shutil.rmtree(old, ignore_errors=True)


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
    if bundle := child.macos_bundle():
        places.append(bundle / "Contents" / "MacOS" / name)
    return next((str(place) for place in places if place.is_file()), "python3")


def _pythons() -> Iterator[str]:
    """Interpreters to build on, best first."""
    if sys.platform == "linux":
        yield _qgis_python()
    path = child.clean_environment()["PATH"]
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
