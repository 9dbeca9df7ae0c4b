import json

import pytest


@pytest.fixture
def square():
    """A GeoJSON polygon whose coordinates need all seventeen digits."""
    x, y = 15 + 1 / 3, 45 + 1 / 7
    ring = [[x, y], [x + 1e-3, y], [x + 1e-3, y + 1e-3], [x, y + 1e-3], [x, y]]
    return {"type": "Polygon", "coordinates": [ring]}


@pytest.fixture
def geojson(tmp_path, square):
    """Write a feature for each dict of properties, and return the file's path."""

    def write(*properties, ids=None, name="in.geojson", **members):
        features = [{"type": "Feature", "properties": p, "geometry": square} for p in properties]
        for feature, identifier in zip(features, ids or [], strict=False):
            feature["id"] = identifier
        document = {"type": "FeatureCollection", **members, "features": features}
        (tmp_path / name).write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
        return tmp_path / name

    return write
