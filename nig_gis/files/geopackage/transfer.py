"""What GDAL wrote into a copy of a GeoPackage, attached as `copy`, taken over by the original.

Names from the files reach SQL only through `quoted`.
"""

import re
from sqlite3 import Connection

from nig_gis.files.geopackage.database import quoted

_KEPT_BY_AN_RTREE = ("_node", "_parent", "_rowid")
_GEOMETRY_ROW = "geometry_type_name, srs_id, z, m"
_CONTENTS_ROW = "last_change, min_x, min_y, max_x, max_y, srs_id"


def take_layer(database: Connection, layer: str) -> None:
    """Take over the layer, its spatial index, and the tables in which a GeoPackage lists things."""
    old, new = _tables(database, "main"), _tables(database, "copy")
    own = {layer.lower(), _rtree(database, "copy", layer).lower()}
    for table in old | new:
        if table.lower() in own or table.startswith("gpkg") or old.get(table) != new.get(table):
            _take_table(database, table)


def take_geometry(database: Connection, layer: str) -> None:
    """Take over the layer's geometries alone, so that its constraints, indexes and links stay."""
    (column, old_type), (new_column, new_type) = (
        _geometry_column(database, schema, layer) for schema in ("main", "copy")
    )
    # Triggers call spatial functions that plain SQLite lacks, so none may fire.
    listed = "SELECT name, sql FROM main.sqlite_master WHERE type = 'trigger' AND tbl_name = ?"
    triggers = database.execute(f"{listed} COLLATE NOCASE", [layer]).fetchall()
    for name, _ in triggers:
        database.execute(f"DROP TRIGGER main.{quoted(name)}")
    table = quoted(layer)
    ids = [row for (row,) in _in_order(database, "_rowid_", f"main.{table}")]
    blobs = _in_order(database, quoted(new_column), f"copy.{table}")
    database.executemany(
        f"UPDATE main.{table} SET {quoted(column)} = ? WHERE _rowid_ = ?",  # nosec B608
        ((blob, row) for (blob,), row in zip(blobs, ids, strict=True)),
    )
    _take_boxes(database, layer, ids)
    for _, sql in triggers:
        database.execute(sql)
    _take_table(database, "gpkg_spatial_ref_sys")
    _take_row(database, "gpkg_geometry_columns", _GEOMETRY_ROW, layer)
    _take_row(database, "gpkg_contents", _CONTENTS_ROW, layer)
    _declare(database, layer, column, old_type, new_type)


def _take_boxes(database: Connection, layer: str, ids: list[int]) -> None:
    """Refill the spatial index, if there is one, under the ids that the rows have here."""
    tables = {name.lower(): sql for name, sql in _tables(database, "main").items()}
    if (rtree := _rtree(database, "main", layer)).lower() not in tables:
        return
    new_ids = (row for (row,) in _in_order(database, "_rowid_", f"copy.{quoted(layer)}"))
    old_id = dict(zip(new_ids, ids, strict=True))
    boxes = _in_order(database, "*", f"copy.{quoted(_rtree(database, 'copy', layer))}")
    database.execute(f"DROP TABLE main.{quoted(rtree)}")  # Far quicker than deleting its rows.
    database.execute(tables[rtree.lower()])
    database.executemany(
        f"INSERT INTO main.{quoted(rtree)} VALUES (?, ?, ?, ?, ?)",  # nosec B608
        ((old_id[row], *box) for row, *box in boxes),
    )


def _in_order(database: Connection, columns: str, table: str) -> list[tuple]:
    return database.execute(f"SELECT {columns} FROM {table} ORDER BY _rowid_").fetchall()  # nosec B608


def _tables(database: Connection, schema: str) -> dict[str, str]:
    """The statement that makes each table and view, but for those that SQLite makes itself."""
    query = f"SELECT name, sql FROM {schema}.sqlite_master WHERE type IN ('table', 'view')"  # nosec B608
    found = dict(database.execute(query))
    virtual = [name for name, sql in found.items() if sql.startswith("CREATE VIRTUAL")]
    kept = {name + ending for name in virtual for ending in _KEPT_BY_AN_RTREE}
    return {n: sql for n, sql in found.items() if n not in kept and not n.startswith("sqlite_")}


def _take_table(database: Connection, table: str) -> None:
    """Make a table, with its rows, indexes and triggers, as it is in the copy."""
    kind = "SELECT type FROM main.sqlite_master WHERE name = ? AND type IN ('table', 'view')"
    for (found,) in database.execute(kind, [table]).fetchall():
        database.execute(f"DROP {found} main.{quoted(table)}")
    parts = database.execute(
        "SELECT type, sql FROM copy.sqlite_master WHERE tbl_name = ? COLLATE NOCASE"
        " AND sql NOT NULL ORDER BY type NOT IN ('table', 'view')",
        [table],
    )
    for found, sql in parts.fetchall():
        database.execute(sql)
        if found == "table":
            name = quoted(table)
            database.execute(f"INSERT INTO main.{name} SELECT * FROM copy.{name}")  # nosec B608


def _take_row(database: Connection, table: str, columns: str, layer: str) -> None:
    own = "WHERE table_name = :layer COLLATE NOCASE"
    database.execute(
        f"UPDATE main.{table} SET ({columns}) = (SELECT {columns} FROM copy.{table} {own}) {own}",  # nosec B608
        {"layer": layer},
    )


def _geometry_column(database: Connection, schema: str, layer: str) -> tuple[str, str]:
    query = f"SELECT column_name, geometry_type_name FROM {schema}.gpkg_geometry_columns"  # nosec B608
    return database.execute(f"{query} WHERE table_name = ? COLLATE NOCASE", [layer]).fetchone()


def _rtree(database: Connection, schema: str, layer: str) -> str:
    return f"rtree_{layer}_{_geometry_column(database, schema, layer)[0]}"


def _declare(database: Connection, layer: str, column: str, old: str, new: str) -> None:
    """Change a column's declared type, as SQLite's manual does under ALTER TABLE."""
    if old == new:
        return
    own = "WHERE type = 'table' AND name = ? COLLATE NOCASE"
    query = f"SELECT sql FROM main.sqlite_master {own}"  # nosec B608
    update = f"UPDATE main.sqlite_master SET sql = ? {own}"  # nosec B608
    (sql,) = database.execute(query, [layer]).fetchone()
    declared = rf"""([(,]\s*["'`\[]?{re.escape(column)}["'`\]]?\s+){re.escape(old)}\b"""
    sql = re.sub(declared, rf"\g<1>{new}", sql, count=1, flags=re.IGNORECASE)
    (version,) = database.execute("PRAGMA main.schema_version").fetchone()
    database.execute("PRAGMA writable_schema = ON")
    database.execute(update, [sql, layer])
    database.execute(f"PRAGMA main.schema_version = {version + 1}")
    database.execute("PRAGMA writable_schema = OFF")
