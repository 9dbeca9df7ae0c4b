"""`nig-gis compile`."""

import click

_COMPILING_SHARE = 20  # of the progress bar, where a rehearsal has 1


@click.command("compile")
def command() -> None:
    """Compile the kernels for this machine now, so that no later run pauses for that."""
    from nig_gis.cli.compiling.compilers import Compilers
    from nig_gis.cli.compiling.kernel_lists import JOBS
    from nig_gis.cli.compiling.rehearsal import rehearse
    from nig_gis.cli.messages import show
    from nig_gis.core import progress

    with progress.task("Compiling", _COMPILING_SHARE + len(JOBS)) as advance:
        Compilers().compile(JOBS, lambda share: advance(share * _COMPILING_SHARE))
        for job in JOBS:  # for whatever the lists or the processes missed
            rehearse(job, advance)
    show("The kernels are compiled.")
