"""Errors that users can act on. Each message is one sentence with the cause and the way out."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec


class InputError(ValueError):
    """An argument, a row or a file cannot be used."""


class LimitError(InputError):
    """The request is past a documented size limit."""


class EmptyLayerError(InputError):
    """There is no geometry to work on, which in a batch is no failure."""


class MissingExtraError(InputError, ImportError):
    """The request needs an optional dependency that is not installed."""


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Refuse with the install command unless `module` is installed."""
    if find_spec(module) is None:
        raise MissingExtraError(
            f'{purpose} needs {module}: run pip install ".[{extra}]" in the nig-gis folder.'
        )


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    """Refuse an option that is not one of `choices`."""
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def name_rows(labels: Iterable[object], most: int = 5) -> str:
    """Name rows in a message: "row 3", or "rows 3, 4, 7, 8, 9 and 12 more"."""
    names = [str(label) for label in labels]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return f"row{'s' * (len(names) > 1)} {', '.join(names[:most])}{more}"
