"""A layer's title, description, field domains and metadata, for which pyogrio has no calls.

The tables are those of the GeoPackage standard's Schema and Metadata extensions.
"""

from pathlib import Path
from sqlite3 import Connection
from typing import Any

from nig_gis.files.geopackage.database import connected, has_table, quoted, transaction
from nig_gis.files.layer import unused_name

Description = dict[str, Any]

_NOW = "NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now'))"
_EXTENSIONS = {
    "schema": {
        "gpkg_data_columns": (
            "table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT, title TEXT,"
            " description TEXT, mime_type TEXT, constraint_name TEXT,"
            " CONSTRAINT pk_gdc PRIMARY KEY (table_name, column_name),"
            " CONSTRAINT gdc_tn UNIQUE (table_name, name)"
        ),
        "gpkg_data_column_constraints": (
            "constraint_name TEXT NOT NULL, constraint_type TEXT NOT NULL, value TEXT, min NUMERIC,"
            " min_is_inclusive BOOLEAN, max NUMERIC, max_is_inclusive BOOLEAN, description TEXT,"
            " CONSTRAINT gdcc_ntv UNIQUE (constraint_name, constraint_type, value)"
        ),
    },
    "metadata": {
        "gpkg_metadata": (
            "id INTEGER CONSTRAINT m_pk PRIMARY KEY ASC NOT NULL,"
            " md_scope TEXT NOT NULL DEFAULT 'dataset', md_standard_uri TEXT NOT NULL,"
            " mime_type TEXT NOT NULL DEFAULT 'text/xml', metadata TEXT NOT NULL DEFAULT ''"
        ),
        "gpkg_metadata_reference": (
            "reference_scope TEXT NOT NULL, table_name TEXT, column_name TEXT,"
            f" row_id_value INTEGER, timestamp DATETIME {_NOW}, md_file_id INTEGER NOT NULL,"
            " md_parent_id INTEGER,"
            " CONSTRAINT crmr_mfi_fk FOREIGN KEY (md_file_id) REFERENCES gpkg_metadata(id),"
            " CONSTRAINT crmr_mpi_fk FOREIGN KEY (md_parent_id) REFERENCES gpkg_metadata(id)"
        ),
    },
}
# GDAL keeps what a coded domain says about itself in a second domain.
_ABOUT_DOMAIN = "_{}_domain_description"


def read(path: Path, layer: str) -> Description:
    """All that the file says about a layer and about itself, as plain lists."""
    with connected(path) as database:
        own = "table_name = ? COLLATE NOCASE"
        columns = _rows(database, "gpkg_data_columns", own, layer)
        references = _rows(
            database, "gpkg_metadata_reference", f"table_name IS NULL OR {own}", layer
        )
        ids = {number for row in references for number in row[5:7]}
        documents = [row[:5] for row in _rows(database, "gpkg_metadata") if row[0] in ids]
        title, text = database.execute(
            f"SELECT identifier, description FROM gpkg_contents WHERE {own}",  # nosec B608
            [layer],
        ).fetchone() or (None, None)
        return {
            "title": None if title == layer else title,
            "description": text,
            "columns": [row[1:7] for row in columns],
            "domains": {row[6]: _domain(database, row[6]) for row in columns if row[6]},
            "references": [row[:7] for row in references],
            # GDAL would round the new coordinates to the precision of the old.
            "documents": [row for row in documents if "<CoordinatePrecision" not in str(row[4])],
        }


def write(path: Path, layer: str, described: Description, *, same_ids: bool) -> None:
    """Describe a layer that GDAL has just written, as far as its columns and rows are there."""
    with transaction(path) as database:
        database.execute(
            "UPDATE gpkg_contents SET description = ? WHERE table_name = ?",
            [described["description"] or "", layer],
        )
        if described["title"]:
            # No two layers may have one title.
            update = "UPDATE OR IGNORE gpkg_contents SET identifier = ? WHERE table_name = ?"
            database.execute(update, [described["title"], layer])
        columns = {row[1] for row in database.execute(f"PRAGMA table_info({quoted(layer)})")}
        for column, *about, domain in described["columns"]:
            if column in columns:
                _enable(database, "schema")
                domain = domain and _add_domain(database, domain, described["domains"][domain])
                _insert(database, "gpkg_data_columns", [layer, column, *about, domain])
        ids = f"SELECT 1 FROM {quoted(layer)} WHERE _rowid_ = ?"  # nosec B608
        references = [
            row
            for row in described["references"]
            if row[2] in (None, *columns)
            and (row[3] is None or (same_ids and database.execute(ids, [row[3]]).fetchone()))
        ]
        _add_metadata(database, layer, references, described["documents"])


def _rows(database: Connection, table: str, where: str = "1", *values: object) -> list[list[Any]]:
    if not has_table(database, table):
        return []
    return [*map(list, database.execute(f"SELECT * FROM {table} WHERE {where}", values))]  # nosec B608


def _insert(database: Connection, table: str, row: list[Any]) -> int | None:
    marks = ", ".join("?" * len(row))
    return database.execute(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", row).lastrowid  # nosec B608


def _enable(database: Connection, extension: str) -> None:
    for table, columns in _EXTENSIONS[extension].items():
        if not has_table(database, table):
            database.execute(f"CREATE TABLE {table} ({columns})")
            definition = f"http://www.geopackage.org/spec121/#extension_{extension}"
            entry = [table, None, f"gpkg_{extension}", definition, "read-write"]
            _insert(database, "gpkg_extensions", entry)


def _domain(database: Connection, name: str) -> list[list[list[Any]]]:
    """The rows of a domain and of its description, without their names."""
    table, named = "gpkg_data_column_constraints", "constraint_name = ?"
    names = name, _ABOUT_DOMAIN.format(name)
    return [[row[1:8] for row in _rows(database, table, named, each)] for each in names]


def _add_domain(database: Connection, name: str, domain: list[list[list[Any]]]) -> str:
    """Add a domain unless it is there, under another name if a different one has its own."""
    taken: list[str] = []
    while any(found := _domain(database, free := unused_name(name, taken))) and found != domain:
        taken.append(free)
    if found != domain:
        for each, rows in zip((free, _ABOUT_DOMAIN.format(free)), domain, strict=True):
            for row in rows:
                _insert(database, "gpkg_data_column_constraints", [each, *row])
    return free


def _add_metadata(
    database: Connection, layer: str, references: list[list[Any]], documents: list[list[Any]]
) -> None:
    if not references:
        return
    _enable(database, "metadata")
    is_alone = len(_rows(database, "gpkg_contents")) == 1
    of_file = "id IN (SELECT md_file_id FROM gpkg_metadata_reference WHERE table_name IS NULL)"
    said_of_file = [row[1:5] for row in _rows(database, "gpkg_metadata", of_file)]
    texts = {number: document for number, *document in documents}
    new_ids: dict[int | None, int | None] = {}

    def new_id(number: int | None) -> int | None:
        if number in texts and number not in new_ids:
            new_ids[number] = _insert(database, "gpkg_metadata", [None, *texts[number]])
        return new_ids.get(number)

    for scope, table, column, row, when, number, parent in references:
        if number not in texts or (table is None and texts[number] in said_of_file):
            continue
        # One file's licence must not come to cover the other layers of another.
        if table is None and (said_of_file or not is_alone):
            scope, table = "table", layer
        entry = [scope, table and layer, column, row, when, new_id(number), new_id(parent)]
        _insert(database, "gpkg_metadata_reference", entry)
