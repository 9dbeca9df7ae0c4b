"""`nig-gis compile`."""

import click


@click.command("compile")
def command() -> None:
    """Compile the kernels for this machine now, so that no later run pauses for that."""
    from nig_gis.cli.messages import show
    from nig_gis.cli.rehearsal import rehearse

    rehearse()
    show("The kernels are compiled.")
