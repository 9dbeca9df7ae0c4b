"""Both jobs measure truly in CRSs that are not plain degrees or metres, or that are none."""

import geopandas as gpd
import numpy as np
import pytest
import shapely
from click.testing import CliRunner
from pyproj import CRS, Geod, Transformer

import nig_gis
from nig_gis.cli.program import program
from nig_gis.core.distances import ground_scale
from nig_gis.files import read_layer, write_layer

ROTATED = "+proj=ob_tran +o_proj=longlat +o_lon_p=0 +o_lat_p=39.25 +lon_0=18"
UNDEFINED = (
    'GEOGCS["Undefined geographic SRS",DATUM["unknown",SPHEROID["unknown",6378137,298.257223563]],'
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]]'
)


def unrotated(body):
    """From the rotated grid to true longitude and latitude."""
    return Transformer.from_crs(f"{ROTATED} {body}", f"+proj=longlat {body}").transform


def from_planetocentric(crs):
    flat = 1 - CRS(crs).get_geod().es
    return lambda x, y: (x, np.degrees(np.arctan(np.tan(np.radians(y)) / flat)))


# A CRS, a place in it, and the way from there to degrees of geodetic longitude and latitude.
PLACES = {
    "rotated sphere": (f"{ROTATED} +R=6371229", (10, 5), unrotated("+R=6371229")),
    "rotated ellipsoid": (f"{ROTATED} +ellps=WGS84", (10, 5), unrotated("+ellps=WGS84")),
    "planetocentric Mars": ("IAU_2015:49902", (137, -50), from_planetocentric("IAU_2015:49902")),
    "Mars, west positive": ("IAU_2015:49901", (137, -50), lambda x, y: (-x, y)),
    "grads near the pole": ("EPSG:4807", (190, 95), lambda x, y: (0.9 * x, 0.9 * y)),
}


class Ground:
    """Metres east and north of a place, by geodesics alone."""

    def __init__(self, name):
        text, self.place, self.to_degrees = PLACES[name]
        self.crs = CRS(text)
        ellipsoid = self.crs.ellipsoid
        self.geod = Geod(a=ellipsoid.semi_major_metre, b=ellipsoid.semi_minor_metre)
        self.scale = np.hypot(*self.metres(self.place + 1e-5 * np.eye(2)).T) / 1e-5

    def metres(self, xy):
        origin = self.to_degrees(*np.broadcast_to(self.place, xy.shape).T)
        azimuth, _, distance = self.geod.inv(*origin, *self.to_degrees(*xy.T))
        return distance[:, None] * np.column_stack([np.sin(a := np.radians(azimuth)), np.cos(a)])

    def layer(self, shape):
        placed = shapely.transform(shape, lambda xy: self.place + xy / self.scale)
        return gpd.GeoDataFrame(geometry=[placed], crs=self.crs)

    def measured(self, layer):
        return shapely.transform(shapely.union_all(layer.geometry.array), self.metres)


@pytest.fixture(params=PLACES)
def ground(request):
    return Ground(request.param)


def test_the_scale_is_that_of_geodesics(ground):
    found = ground_scale(ground.crs, np.array([ground.place], float))[0]
    assert found == pytest.approx(ground.scale, rel=1e-5)


def test_smoothing_keeps_to_a_tolerance_in_metres(ground, tmp_path):
    stairs = shapely.union_all([shapely.box(0, 10 * n, 80 - 10 * n, 10 * n + 10) for n in range(8)])
    write_layer(layer := ground.layer(stairs), tmp_path / "in.gpkg")
    curves = nig_gis.fit_curves(read_layer(tmp_path / "in.gpkg"), tolerance=10)
    before, after = ground.measured(layer), ground.measured(curves.to_layer())
    assert 2 < before.boundary.hausdorff_distance(after.boundary) <= 10
    assert after.length < 0.9 * before.length
    assert "tolerance 10 m" in curves.summary()


def test_zones_have_their_width_in_metres(ground):
    zones = nig_gis.softmax_zones(ground.layer(shapely.box(0, 0, 100, 100)), width=4)
    across = ground.layer(shapely.multipoints([(50, 2), (50, -2)])).get_coordinates().to_numpy()
    assert zones.probabilities(across)[:, 0] == pytest.approx([0.9, 0.1], abs=2e-3)
    found = zones.classify(gpd.GeoSeries(shapely.points(across), crs=ground.crs))
    assert found["probability"].tolist() == pytest.approx([0.9, 0.9], abs=2e-3)
    faces = zones.table[zones.table["kind"] != "interior"]
    assert ground.measured(faces).length == pytest.approx(400, rel=1e-3)


def test_an_unknown_unit_is_no_crs(cases, tmp_path):
    source = cases / "32_unknown_unit.gpkg"
    for layer in (read_layer(source), gpd.read_file(source)):
        assert len(nig_gis.softmax_zones(layer).table) == 5
        assert nig_gis.smooth(layer).crs == layer.crs
        with pytest.raises(nig_gis.InputError, match="no CRS"):
            nig_gis.smooth(layer, tolerance="1m")
    arguments = ["zones", str(source), "-o", str(tmp_path / "zones.tif")]
    (line,) = CliRunner().invoke(program, [*arguments, "--width", "1m"]).stderr.splitlines()
    assert "no CRS" in line
    assert CliRunner().invoke(program, arguments).exit_code == 0


@pytest.mark.parametrize("size", [1, 1000])
def test_a_frame_whose_geographic_crs_is_undefined_is_not_in_degrees(size):
    shapes = gpd.GeoSeries([shapely.box(0, 0, 80 * size, 80 * size)])
    plain = nig_gis.smooth(shapes, tolerance=size)
    assert nig_gis.smooth(shapes.set_crs(UNDEFINED), tolerance=size)[0] == plain[0]
