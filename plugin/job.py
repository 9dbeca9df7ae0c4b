"""One run of a tool: its parameters become a command, and the command's files its outputs."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qgis.core import (
    NULL,
    QgsFeature,
    QgsFeatureSink,
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameters,
    QgsWkbTypes,
)

from . import engine, wording
from .layers import handover, rasters, styles
from .layers.loading import Stack, Style
from .layers.tables import Column, Table
from .runtime.child import stop_if_cancelled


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

    def is_set(self, name: str) -> bool:
        """Whether an optional value was given, which may be 0, to a tool that takes it."""
        if self.tool.parameterDefinition(name) is None:
            return False
        return self.parameters.get(name) not in (None, NULL, "")

    def band(self, name: str) -> int | None:
        number = self.tool.parameterAsInt(self.parameters, name, self.context)
        return number if number > 0 else None  # the dialog's "not set" is -1

    def project_of(self, name: str) -> Any:
        """The project into which an output will be loaded, if any."""
        return getattr(self.parameters.get(name), "destinationProject", None)

    def need_output(self, name: str) -> None:
        """Make an output that other parameters call for. Unless it was set, it is temporary."""
        if self.wants(name):
            return
        project = next(filter(None, map(self.project_of, self.parameters)), None)
        temporary = QgsProcessingOutputLayerDefinition(QgsProcessing.TEMPORARY_OUTPUT, project)
        self.parameters = {**self.parameters, name: temporary}
        self.feedback.pushWarning(
            f"{self.title(name)} goes to a temporary layer: to keep it, set the output {name}."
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
            elif definition.type() == "enum":
                self.option(option, self.word(name))
            elif self.is_set(name):
                self.option(option, self.text(name))

    def table(self, name: str) -> Table:
        """The features of an input."""
        if name not in self.tables:
            source = self.tool.parameterAsSource(self.parameters, name, self.context)
            if source is None:
                raise QgsProcessingException(self.tool.invalidSourceError(self.parameters, name))
            self.tables[name] = handover.collect(source, self.feedback)
        return self.tables[name]

    def export(
        self, name: str, columns: Sequence[Column] = (), *, with_shapes: bool = True
    ) -> Path:
        """Write an input for the engine."""
        table, path = self.table(name), self.folder / f"{name.lower()}.gpkg"
        if not table.features:
            raise QgsProcessingException(
                f"{self.title(name)} has no features: check its filter, or the selection."
            )
        if not with_shapes:  # the engine reads only layers that have a geometry column
            blanks = [QgsFeature()] * len(table.features)
            table = Table(blanks, table.fields, QgsWkbTypes.Type.Point, self.table("INPUT").crs)
        handover.write(table, path, columns, self.feedback)
        return path

    def raster_file(self, name: str) -> str:
        """The file behind a raster input."""
        layer = self.tool.parameterAsRasterLayer(self.parameters, name, self.context)
        if layer is None:
            raise QgsProcessingException(self.tool.invalidRasterError(self.parameters, name))
        return _file_of(layer)

    def title(self, name: str) -> str:
        return f"“{self.tool.parameterDefinition(name).description()}”"

    def run(self, *arguments: object) -> None:
        """Run the tool's command, with the options given so far."""
        self.run_command(self.tool.COMMAND, *arguments, *self.options, "--overwrite")

    def run_command(self, *words: object) -> None:
        self.feedback.setProgress(5)
        engine.run(self.python, list(map(str, words)), self.feedback, self.reword)

    def reword(self, message: str) -> str:
        """Make the engine's message speak of QGIS's layers, features and parameters."""
        mentioned = [name for name in self.tables if re.match(f"(The )?{name.lower()}", message)]
        if table := self.tables.get((mentioned or ["INPUT"])[0]):
            message = wording.with_features(message, table.features)
        names = [definition.name() for definition in self.tool.parameterDefinitions()]
        message = wording.with_parameters(message, {name: self.title(name) for name in names})
        for name in self.tables:
            message = message.replace(str(self.folder / f"{name.lower()}.gpkg"), self.title(name))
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
            raise QgsProcessingException(f"Could not write {self.title(name)}: {sink.lastError()}")
        self._announce(name, destination, style)

    def _layer_options(self, name: str, table: Table) -> list[str]:
        """A GeoPackage takes a field `fid` for its key, and drops rows that repeat one."""
        key = table.substitute_key()
        return [f"FID={key}"] if key and ".gpkg" in self._target(name).lower() else []

    def check_wanted(self, *names: str) -> None:
        """Refuse a run in which all of these outputs are skipped."""
        if not any(map(self.wants, names)):
            titles = ", ".join(map(self.title, names))
            raise QgsProcessingException(f"Every output is skipped: set one of {titles}.")

    def check_rasters(self, *names: str) -> None:
        """Refuse raster outputs in another format, before the work and not after it."""
        for name in filter(self.wants, names):
            if Path(self._target(name)).suffix.lower() not in (".tif", ".tiff"):
                raise QgsProcessingException(f"{self.title(name)} must be a file ending in .tif.")

    def _target(self, name: str) -> str:
        """Where an output would go. Unlike the tool's own method, this has no side effect."""
        given = self.parameters.get(name)
        if isinstance(given, QgsProcessingOutputLayerDefinition):
            given = given.sink  # given the whole definition, QGIS would note a layer to load
        definition = self.tool.parameterDefinition(name)
        return QgsProcessingParameters.parameterAsOutputLayer(definition, given, self.context)

    def deliver_raster(self, name: str, path: Path, *, hidden: bool = False) -> None:
        """Copy a raster to the output `name`, if that was asked for.

        The engine writes elsewhere first, or its side files could replace files of the user's.
        """
        if not self.wants(name):
            return
        target = self.tool.parameterAsOutputLayer(self.parameters, name, self.context)
        self._announce(name, target, self._place(path, Path(target)), hidden)

    def deliver_rasters(
        self, name: str, paths: Mapping[str, Path], *, hidden: bool = False
    ) -> list[str]:
        """Copy rasters, each with its label, in place of the output `name`: z.tif gives z_A.tif."""
        if not self.wants(name):
            return []
        pattern = Path(self._target(name))
        project = self.project_of(name)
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
                self.stack.add(self.context.layerToLoadOnCompletionDetails(target), style, hidden)
        return targets

    def _place(self, path: Path, target: Path) -> Style:
        try:
            rasters.place(path, target)
        except OSError as error:
            raise QgsProcessingException(
                f"Could not write {target} ({error.strerror}): if it is open, close it first."
            ) from None
        return styles.translucent(path.with_suffix(".qml"))

    def _announce(
        self, name: str, destination: str, style: Style | None, hidden: bool = False
    ) -> None:
        """Record an output. If QGIS loads it, it is styled and lies above the earlier ones."""
        self.results[name] = destination
        if self.context.willLoadLayerOnCompletion(destination):
            self.stack.add(self.context.layerToLoadOnCompletionDetails(destination), style, hidden)


def _file_of(raster: Any) -> str:
    if raster.providerType() != "gdal" or raster.crs() != raster.dataProvider().crs():
        raise QgsProcessingException(
            f"“{raster.name()}” is not a raster file, or has another CRS in QGIS than in its file:"
            " save it as a GeoTIFF with Export > Save As, and choose that."
        )
    return os.path.abspath(raster.source()) if os.path.exists(raster.source()) else raster.source()
