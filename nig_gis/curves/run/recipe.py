"""What is done to a subject, be it a whole layer or a tile of one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nig_gis.curves.draw.samples import DEFAULT_FINENESS, Fineness
from nig_gis.curves.graph.areas import AREA_ERROR
from nig_gis.curves.graph.graph import Graph
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.input.frames import Frame
from nig_gis.curves.input.options import Density, Options
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.input.setting import Setting
from nig_gis.curves.input.survey import Survey
from nig_gis.curves.result.figures import Figures
from nig_gis.curves.result.fitted import Fitted
from nig_gis.curves.result.rounding import rounded, step_of, thinned
from nig_gis.curves.result.scale import Scale
from nig_gis.curves.run.fit import fit_outline
from nig_gis.curves.run.own_networks import with_own_networks
from nig_gis.curves.run.problem import Problem


@dataclass(frozen=True)
class Recipe:
    survey: Survey
    ruler: Ruler
    frame: Frame | None
    area_error: float
    keep_corners: bool
    network: str
    fineness: Fineness = DEFAULT_FINENESS
    step: float | None = None  # to which coordinates are rounded

    @classmethod
    def of(cls, setting: Setting, options: Options) -> "Recipe":
        area_error, corners = AREA_ERROR if options.preserve_area else np.inf, options.keep_corners
        return cls(
            setting.survey, setting.ruler, setting.frame, area_error, corners, options.network
        )

    def drawing(self, density: Density, setting: Setting, length: float = 0.0) -> "Recipe":
        """With these options for the drawing, of so many tolerances in this process."""
        scale = Scale(self.ruler, self.survey.cell, self.ruler.to_working(setting.points), length)
        step = None if density.precision is None else step_of(density.precision, self.ruler)
        return replace(self, fineness=scale.fineness(density), step=step)

    def fit(self, subject: Subject, advance: Callable[[float], None] = lambda _: None) -> Fitted:
        fitted = fit_outline(Problem(subject, self.survey, self.frame, self.keep_corners), advance)
        return fitted if self.network == "outline" else with_own_networks(fitted, self.network)

    def redrawn(self, fitted: Fitted) -> Fitted:
        fitted = fitted if self.fineness == DEFAULT_FINENESS else fitted.redrawn(self.fineness)
        return fitted if self.step is None else thinned(fitted, self.step)

    def rounded(self, fitted: Fitted) -> Fitted:
        return fitted if self.step is None else rounded(fitted, self.step)

    def figures(self, graph: Graph) -> Figures:
        return Figures.of_graph(graph, self.survey.cell)
