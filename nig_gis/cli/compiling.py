"""A word on the pause while kernels compile."""

from contextlib import AbstractContextManager

from numba.core import event

from nig_gis.cli import messages


def compiling_announced() -> AbstractContextManager[object]:
    """Within the block, say so once if a kernel is not in the cache."""
    return event.install_listener("numba:compile", _Notice())


class _Notice(event.Listener):
    said = False

    def on_start(self, compilation: event.Event) -> None:
        if self.said:
            return
        self.said = True
        if compilation.data["dispatcher"].stats.cache_path is None:
            messages.show(
                "Compiling kernels; to keep them, set NUMBA_CACHE_DIR to a writable folder."
            )
        else:
            messages.show("Compiling kernels for this machine; later runs skip this.")

    def on_end(self, compilation: event.Event) -> None:
        pass
