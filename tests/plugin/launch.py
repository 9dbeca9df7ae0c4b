"""Starting a real QGIS with a profile of its own. Benchmarks and doc figures use this too."""

import json
import os
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PLUGIN_NAME = "nig_gis_qgis"
HOW_TO_GET_QGIS = (
    "QGIS was not found: set NIG_GIS_QGIS to the folder that holds its bin/qgis_process,"
    " or let .ci/run install it"
)


def find_qgis():
    """The prefix of the QGIS that NIG_GIS_QGIS names or that .ci/run installed, or None."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    prefix = Path(os.environ.get("NIG_GIS_QGIS") or cache / "nig-gis" / "qgis-3.44")
    return prefix if (prefix / "bin" / "qgis_process").exists() else None


def checkout_python(folder):
    """A Python with this one's packages and this checkout's engine, whichever is installed.

    The plugin runs its engine isolated, so PYTHONPATH would not reach it.
    """
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    lines = "".join(f"{path}\n" for path in [ROOT, *site.getsitepackages()])
    Path(paths["purelib"], "checkout.pth").write_text(lines)
    return Path(paths["scripts"], "python.exe" if os.name == "nt" else "python")


class Qgis:
    """QGIS with its settings in `home` and, if `engine`, the checkout's engine."""

    def __init__(self, prefix, home, engine=True):
        self.prefix, self.home = prefix, Path(home)
        self.profile = self.home / "profiles" / "default"
        self.plugins = self.profile / "python" / "plugins"
        self.plugins.mkdir(parents=True, exist_ok=True)
        python = prefix / "share" / "qgis" / "python"
        self.environment = {
            "DISPLAY": "",
            "QT_QPA_PLATFORM": "offscreen",
            **{name: value for name, value in os.environ.items() if name != "NIG_GIS_PYTHON"},
            **({"NIG_GIS_PYTHON": str(checkout_python(self.home / "engine"))} if engine else {}),
            "QGIS_CUSTOM_CONFIG_PATH": str(self.home),
            "QGIS_PREFIX_PATH": str(prefix),
            "PATH": os.pathsep.join([str(prefix / "bin"), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join([str(python), str(python / "plugins")]),
            "PROJ_DATA": str(prefix / "share" / "proj"),
            "PROJ_NETWORK": "OFF",
            "GDAL_DATA": str(prefix / "share" / "gdal"),
            "GDAL_DRIVER_PATH": str(prefix / "lib" / "gdalplugins"),
        }

    def with_plugin_from_source(self):
        (self.plugins / PLUGIN_NAME).symlink_to(ROOT / "plugin")
        self.process("plugins", "enable", PLUGIN_NAME).check_returncode()
        return self

    def command(self, *arguments):
        return [str(self.prefix / "bin" / "qgis_process"), *map(str, arguments)]

    def process(self, *arguments, **variables):
        environment = {**self.environment, **variables}
        return subprocess.run(
            self.command(*arguments), env=environment, capture_output=True, text=True, timeout=1200
        )

    def tool(self, algorithm, **parameters):
        """The arguments with which qgis_process runs an algorithm."""
        return ["run", algorithm, "--", *(f"{key}={value}" for key, value in parameters.items())]

    def run(self, algorithm, **parameters):
        """Run an algorithm that must succeed, and return what it printed."""
        done = self.process(*self.tool(algorithm, **parameters))
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def desktop(self, **variables):
        return Desktop(self, variables)


class Desktop:
    """The QGIS desktop, off screen, which calls functions of scripts on request."""

    def __init__(self, qgis, variables):
        self.log = qgis.home / "desktop.log"
        answers, theirs = os.pipe()
        server = Path(__file__).with_name("desktop") / "server.py"
        command = [qgis.prefix / "bin" / "qgis", "--nologo", "--noversioncheck", "--lang", "en"]
        environment = {**qgis.environment, **variables}
        environment |= {"ANSWERS": str(theirs), "HELPERS": str(server.parent)}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--profiles-path", qgis.home, "--code", server],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[theirs],
                text=True,
            )
        os.close(theirs)
        self.answers = os.fdopen(answers)

    def call(self, script, function, *arguments):
        request = json.dumps([script, function, arguments], default=str)
        print(request, file=self.process.stdin, flush=True)
        answer = self.answers.readline()
        assert answer, f"QGIS ended:\n{self.last_words()}"
        error, result = json.loads(answer)
        assert not error, error
        return result

    def last_words(self):
        """Python's account of a crash, which a debugger's follows, or else the end of the log."""
        log = self.log.read_text()
        return log[log.index("Fatal Python") :][:3000] if "Fatal Python" in log else log[-3000:]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.answers.close()
