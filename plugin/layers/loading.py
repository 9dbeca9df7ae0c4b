"""What happens to a run's outputs when QGIS loads them: their styles, and their order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.core import QgsProcessingLayerPostProcessorInterface, QgsRasterLayer

Style = Callable[[Any], None]

# A post-processor that Python does not hold on to is silently never run.
_waiting: set[_PostProcessor] = set()


class Stack:
    """The outputs of one run. Each lies above those that were added before it."""

    def __init__(self) -> None:
        self.layer_ids: list[str] = []
        self.hidden: list[int] = []  # the levels that are switched off
        self.group = ""

    def add(self, details: Any, style: Style | None, hidden: bool) -> None:
        details.setPostProcessor(_PostProcessor(self, len(self.layer_ids), style))
        if hidden:
            self.hidden.append(len(self.layer_ids))
        self.layer_ids.append("")
        if self.group:
            details.groupName = self.group

    def arrange(self, tree: Any) -> None:
        """Set the layers out, once all have arrived. QGIS's sort key runs backwards in 3.40."""
        for level, layer_id in enumerate(self.layer_ids):
            if (node := tree.findLayer(layer_id)) is not None:
                node.setItemVisibilityChecked(level not in self.hidden)
                if isinstance(node.layer(), QgsRasterLayer):  # its first legend was far longer
                    node.setExpanded(level not in self.hidden and not self.group)
        arrived = [layer_id for layer_id in self.layer_ids if tree.findLayer(layer_id) is not None]
        for pair in zip(arrived, arrived[1:]):
            lower, upper = map(tree.findLayer, pair)
            group = lower.parent()
            siblings = group.children()
            if upper in siblings[siblings.index(lower) :]:
                group.insertChildNode(siblings.index(lower), upper.clone())
                group.removeChildNode(upper)


class _PostProcessor(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, stack: Stack, level: int, style: Style | None) -> None:
        super().__init__()
        self.stack, self.level, self.style = stack, level, style
        _waiting.add(self)

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        if self.style:
            self.style(layer)
            layer.triggerRepaint()
        self.stack.layer_ids[self.level] = layer.id()
        if all(self.stack.layer_ids) and context.project() is not None:
            self.stack.arrange(context.project().layerTreeRoot())
        _waiting.discard(self)
