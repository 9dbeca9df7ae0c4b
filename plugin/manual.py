"""The page behind a tool's Help button, written from the tool itself, so it needs no network."""

from __future__ import annotations

import inspect
from html import escape
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingParameterDefinition, QgsProcessingUtils

_PAGE = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<style>
body {{ font: 16px/1.5 sans-serif; max-width: 52em; margin: 2em auto; padding: 0 1em }}
table {{ border-collapse: collapse; width: 100% }}
td {{ border-top: 1px solid #ccc; padding: .5em 1em .5em 0; vertical-align: top }}
td:first-child {{ width: 35% }} code {{ color: #666 }} ul {{ margin: .2em 0 }}
</style>
<h1>{title}</h1>
{sections}
<h2>In scripts</h2>
<p>The tool is <code>{id}</code>, and its parameters have the names in grey. A choice takes its
word or its number, counted from 0.</p>
</html>
"""


def paragraphs(text: str) -> list[str]:
    return [" ".join(part.split()) for part in inspect.cleandoc(text).split("\n\n")]


def url_of(tool: Any) -> str:
    """Write the tool's page, and return its address."""
    path = Path(QgsProcessingUtils.tempFolder(), f"nig-gis-{tool.name()}.html")
    path.write_text(_page(tool), "utf-8")
    return path.as_uri()


def _page(tool: Any) -> str:
    advanced = QgsProcessingParameterDefinition.Flag.FlagAdvanced
    inputs = [each for each in tool.parameterDefinitions() if not each.isDestination()]
    sections = [
        _prose(tool.HELP),
        _table("Parameters", [each for each in inputs if not each.flags() & advanced]),
        _table("Advanced parameters", [each for each in inputs if each.flags() & advanced]),
        "<h2>Results</h2>",
        _prose(tool.RESULT),
        _table("", tool.destinationParameterDefinitions()),
    ]
    return _PAGE.format(title=escape(tool.TITLE), id=tool.id(), sections="\n".join(sections))


def _prose(text: str) -> str:
    return "\n".join(f"<p>{paragraph}</p>" for paragraph in paragraphs(text))


def _table(heading: str, parameters: list[Any]) -> str:
    if not parameters:
        return ""
    rows = "\n".join(
        f"<tr><td><b>{escape(each.description())}</b><br><code>{each.name()}</code></td>"
        f"<td>{_meaning(each)}</td></tr>"
        for each in parameters
    )
    return f"{f'<h2>{heading}</h2>' if heading else ''}<table>\n{rows}\n</table>"


def _meaning(parameter: Any) -> str:
    text = escape(parameter.help())
    if parameter.type() == "enum":
        text += f"<ul>{''.join(f'<li>{escape(each)}</li>' for each in parameter.options())}</ul>"
    if unset := parameter.metadata().get("unset"):
        text += f"<br>Left empty: {escape(unset)}."
    if parameter.isDestination():
        optional = parameter.flags() & QgsProcessingParameterDefinition.Flag.FlagOptional
        text += "It can be skipped." if optional else "It is always made."
    return text
