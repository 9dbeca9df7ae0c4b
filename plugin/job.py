"""One run of a tool: its parameters become a command, and the command's files its outputs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsFeatureSink,
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameters,
)

from . import engine, handover, rasters, styles, wording
from .child import stop_if_cancelled
from .handover import Table
from .loading import Stack, Style


class Job:
    def __init__(
        self, tool: Any, parameters: dict, context: Any, feedback: Any, python: str, folder: Path
    ) -> None:
        self.tool, self.parameters, self.context = tool, parameters, context
        self.feedback, self.python, self.folder = feedback, python, folder
        self.options: list[str] = []
        self.results: dict[str, Any] = {}
        self.tables: dict[str, Table] = {}
        self.stack = Stack()

    def text(self, name: str) -> str:
        return self.tool.parameterAsString(self.parameters, name, self.context).strip()

    def is_on(self, name: str) -> bool:
        return self.tool.parameterAsBool(self.parameters, name, self.context)

    def word(self, name: str) -> str:
        """The engine's word for the chosen option."""
        index = self.tool.parameterAsEnum(self.parameters, name, self.context)
        return self.tool.parameterDefinition(name).metadata()["words"][index]

    def wants(self, name: str) -> bool:
        """Whether an optional layer, extent or output was given."""
        if self.tool.parameterDefinition(name).isDestination():
            return bool(self._target(name))  # a blank cell of a batch is an output with no name
        return bool(self.parameters.get(name))

    def need_output(self, name: str) -> None:
        """Make an output that other parameters call for. Unless it was set, it is temporary."""
        if self.wants(name):
            return
        project = getattr(self.parameters.get("OUTPUT"), "destinationProject", None)
        temporary = QgsProcessingOutputLayerDefinition(QgsProcessing.TEMPORARY_OUTPUT, project)
        self.parameters = {**self.parameters, name: temporary}
        self.feedback.pushWarning(
            f"{self._title(name)} goes to a temporary layer: to keep it, set the output {name}."
        )

    def option(self, name: str, value: object) -> None:
        """Add --name=value, unless there is no value. Joined so, no text can become an option."""
        if value not in (None, ""):
            self.options.append(f"--{name}={value}")

    def pass_on(self, *names: str) -> None:
        """Give parameters to the engine's options of the same names."""
        for name in names:
            definition, option = self.tool.parameterDefinition(name), name.lower().replace("_", "-")
            if definition.type() == "boolean":
                if (on := self.is_on(name)) != definition.defaultValue():
                    self.options.append(f"--{'' if on else 'no-'}{option}")
            else:
                self.option(
                    option, self.word(name) if definition.type() == "enum" else self.text(name)
                )

    def table(self, name: str) -> Table:
        """The features of an input."""
        if name not in self.tables:
            source = self.tool.parameterAsSource(self.parameters, name, self.context)
            if source is None:
                raise QgsProcessingException(self.tool.invalidSourceError(self.parameters, name))
            self.tables[name] = handover.collect(source, self.feedback)
        return self.tables[name]

    def export(self, name: str, columns: Sequence[handover.Column] = ()) -> Path:
        """Write an input for the engine."""
        table, path = self.table(name), self.folder / f"{name.lower()}.gpkg"
        if not table.features:
            raise QgsProcessingException(
                f"{self._title(name)} has no features: check its filter, or the selection."
            )
        handover.write(table, path, columns, self.feedback)
        return path

    def _title(self, name: str) -> str:
        return f"“{self.tool.parameterDefinition(name).description()}”"

    def run(self, *arguments: object) -> None:
        command = [self.tool.name(), *map(str, arguments), *self.options, "--overwrite"]
        self.feedback.setProgress(5)
        engine.run(self.python, command, self.feedback, self.reword)

    def reword(self, message: str) -> str:
        """Make the engine's message speak of QGIS's layers, features and parameters."""
        mentioned = [name for name in self.tables if re.match(f"(The )?{name.lower()}", message)]
        message = wording.with_features(message, self.tables[(mentioned or ["INPUT"])[0]].features)
        names = [definition.name() for definition in self.tool.parameterDefinitions()]
        message = wording.with_parameters(message, {name: self._title(name) for name in names})
        for name in self.tables:
            message = message.replace(str(self.folder / f"{name.lower()}.gpkg"), self._title(name))
        return message

    def deliver(self, name: str, table: Table, style: Style | None = None) -> None:
        """Write a table to the output `name`, if that was asked for."""
        options = self._layer_options(name, table)
        sink, destination = self.tool.parameterAsSink(
            self.parameters,
            name,
            self.context,
            table.fields,
            table.wkb_type,
            table.crs,
            createOptions={"layerOptions": options},  # for a table in an existing GeoPackage
            layerOptions=options,
        )
        if sink is None:
            return

        def add(feature: Any) -> bool:
            stop_if_cancelled(self.feedback)
            return sink.addFeature(feature, QgsFeatureSink.Flag.FastInsert)

        if not (all(map(add, table.features)) and sink.flushBuffer()):
            raise QgsProcessingException(f"Could not write {self._title(name)}: {sink.lastError()}")
        self._announce(name, destination, style)

    def _layer_options(self, name: str, table: Table) -> list[str]:
        """A GeoPackage takes a field `fid` for its key, and drops rows that repeat one."""
        key = handover.substitute_key(table)
        return [f"FID={key}"] if key and ".gpkg" in self._target(name).lower() else []

    def check_rasters(self, *names: str) -> None:
        """Refuse raster outputs in another format, before the work and not after it."""
        for name in filter(self.wants, names):
            if Path(self._target(name)).suffix.lower() not in (".tif", ".tiff"):
                raise QgsProcessingException(f"{self._title(name)} must be a file ending in .tif.")

    def _target(self, name: str) -> str:
        """Where an output would go. Unlike the tool's own method, this has no side effect."""
        given = self.parameters.get(name)
        if isinstance(given, QgsProcessingOutputLayerDefinition):
            given = given.sink  # given the whole definition, QGIS would note a layer to load
        definition = self.tool.parameterDefinition(name)
        return QgsProcessingParameters.parameterAsOutputLayer(definition, given, self.context)

    def deliver_raster(self, name: str, path: Path) -> None:
        """Copy a raster to the output `name`, if that was asked for.

        The engine writes elsewhere first, or its side files could replace files of the user's.
        """
        if not self.wants(name):
            return
        target = self.tool.parameterAsOutputLayer(self.parameters, name, self.context)
        self._announce(name, target, self._place(path, Path(target)))

    def deliver_rasters(self, name: str, paths: Mapping[str, Path]) -> list[str]:
        """Copy rasters, each with its label, in place of the output `name`: z.tif gives z_A.tif."""
        if not self.wants(name):
            return []
        pattern = Path(self._target(name))
        project = getattr(self.parameters[name], "destinationProject", None)
        title = self.tool.parameterDefinition(name).description()
        targets = []
        for label, path in paths.items():
            stop_if_cancelled(self.feedback)
            targets.append(target := str(pattern.with_stem(f"{pattern.stem}_{label}")))
            style = self._place(path, Path(target))
            if project is not None:
                details = QgsProcessingContext.LayerDetails(f"{title} {label}", project, name)
                details.forceName = True
                self.context.addLayerToLoadOnCompletion(target, details)
                self.stack.add(self.context.layerToLoadOnCompletionDetails(target), style)
        return targets

    def _place(self, path: Path, target: Path) -> Style | None:
        try:
            rasters.place(path, target)
        except OSError as error:
            raise QgsProcessingException(
                f"Could not write {target} ({error.strerror}): if it is open, close it first."
            ) from None
        return styles.from_file(path.with_suffix(".qml"))

    def _announce(self, name: str, destination: str, style: Style | None) -> None:
        """Record an output. If QGIS loads it, it is styled and lies above the earlier ones."""
        self.results[name] = destination
        if self.context.willLoadLayerOnCompletion(destination):
            self.stack.add(self.context.layerToLoadOnCompletionDetails(destination), style)
