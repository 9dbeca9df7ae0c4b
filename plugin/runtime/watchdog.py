"""A script that runs its arguments as a program, and stops that program when stdin closes.

The engine watches its own stdin. pip and uv do not, and would outlive QGIS.
"""

import os
import subprocess  # nosec B404
import sys
import threading


def main() -> None:
    process = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)  # nosec B603

    def kill_when_stdin_closes() -> None:
        os.read(0, 1)
        process.kill()

    threading.Thread(target=kill_when_stdin_closes, daemon=True).start()
    os._exit(process.wait())


if __name__ == "__main__":
    main()
