"""The engine's messages in QGIS's terms: features for rows, and parameters for options."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

# The engine names rows by position, but for a bad width, which it names by the feature.
_ROWS = re.compile(r"(?<!width in )\b([Rr])ow(s?) (\d+(?:, \d+)*)")
_OPTION = re.compile(r"\w+=\w* \(--([a-z-]+)\)|--([a-z-]+)")
_CHOICE = re.compile(r'\b([a-z_]+)="(\w+)"')
_PER_FEATURE = re.compile(r", or [\w ]+=True \(--per-feature\)")

# Advice that only Python or the command line can follow, and what to do in QGIS instead.
_ADVICE = {
    r"with --crs, or set_crs\(.*?\)": "with Layer > Set CRS of Layer(s)",
    r", or select some zones": "",
    r"side='(\w+)' needs by=.*": r"“\1” is not a compass side: give sides such as S or NE.",
    r"use locate_each \(--table\)": "run the tool once for each",
    r"with --layer \(band= in Python\)": "with --band",
    r'add to="walls" \(--to walls\)': 'run it with to="walls"',
    r"go only with --where": "go only with statements, and not with a table",
    r"more rows were invalid: .*": "more features were invalid.",
    r"a clean of (\S+) would": r"--clean set to \1 would",
    r"drop per_feature": "untick --per-feature",
    r"that nig-gis --traceback COMMAND prints": "in the log",
}


def with_features(message: str, features: Sequence[Any]) -> str:
    """Name rows by the ids of the features that were exported as those rows."""

    def as_features(found: re.Match[str]) -> str:
        ids = found[3].split(", ")
        if max(map(int, ids)) < len(features):
            ids = [str(features[int(row)].id()) for row in ids]
        return f"{'F' if found[1] == 'R' else 'f'}eature{found[2]} {', '.join(ids)}"

    return _ROWS.sub(as_features, message)


def with_parameters(message: str, titles: Mapping[str, str]) -> str:
    """Name options as the dialog does. `titles` holds its title for each parameter."""

    def as_title(found: re.Match[str]) -> str:
        return titles.get((found[1] or found[2]).upper().replace("-", "_"), found[0])

    def as_choice(found: re.Match[str]) -> str:
        title = titles.get(found[1].upper())
        return f'{title} set to "{found[2]}"' if title else found[0]

    for pattern, instead in _ADVICE.items():
        message = re.sub(pattern, instead, message)
    if "PER_FEATURE" not in titles:
        message = _PER_FEATURE.sub("", message)
    return _CHOICE.sub(as_choice, _OPTION.sub(as_title, message))
