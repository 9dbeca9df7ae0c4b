"""The JSON texts in a file or a pipe, taken apart only as far as their members."""

import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from nig_gis.core.errors import InputError
from nig_gis.files.formats import (
    SEQUENCE,
    STREAM,
    NotALayerError,
    json_format_of,
)
from nig_gis.files.staging import write_whole

Members = dict[str, Any]

encode = msgspec.json.Encoder(decimal_format="number").encode
members_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
list_of_members = msgspec.json.Decoder(list[dict[str, msgspec.Raw]]).decode
_BETWEEN_TEXTS = re.compile(r"[\s\x1e]*")


def read_texts(path: Path) -> list[Members]:
    """The members of each top-level object. Only a sequence may have none."""
    texts = _texts(_content(path), input_name(path))
    if not texts and json_format_of(path) is not SEQUENCE:
        raise InputError(f"{input_name(path)} is empty.")
    return texts


def is_topology(texts: list[Members]) -> bool:
    """Whether the texts are TopoJSON, whatever their file is called."""
    return len(texts) == 1 and msgspec.json.decode(texts[0].get("type", b"null")) == "Topology"


def input_name(path: Path) -> str:
    """What messages call the input."""
    return "Standard input" if path == STREAM else str(path)


def write_text(path: Path, pieces: Iterator[bytes], overwrite: bool) -> None:
    """Write to a file, whole or not at all, or to standard output."""
    if path == STREAM:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
    else:
        write_whole(path, pieces, overwrite=overwrite)


def _content(path: Path) -> bytes:
    if path == STREAM:
        return sys.stdin.buffer.read()
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        return gzip.decompress(path.read_bytes())
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not a gzip file, or is cut short.") from None


def _texts(data: bytes, name: str) -> list[Members]:
    try:
        data.isascii() or data.decode()
        try:
            return [members_of(data)]
        except msgspec.DecodeError:
            return [members_of(line) for line in data.replace(b"\x1e", b"").splitlines() if line]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _lenient_texts(data, name)


def _lenient_texts(data: bytes, name: str) -> list[Members]:
    """The standard library is slower, but also takes byte-order marks, UTF-16 and NaN."""
    decoder, values = json.JSONDecoder(strict=False), []
    try:
        text = data.decode(json.detect_encoding(data))
        at = 0
        while (at := _BETWEEN_TEXTS.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = decoder.raw_decode(text, at)
            values.extend(value if isinstance(value, list) else [value])
        return list_of_members(encode(values))
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text: save it as UTF-8.") from None
    except msgspec.ValidationError:
        raise NotALayerError(f"{name} is JSON, but not GeoJSON.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON, or is cut short: {error}.") from None
