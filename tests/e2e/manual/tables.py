"""The scenes' tables as records, in files and in databases."""

import csv
import gzip
import io
import json
import subprocess
import tempfile
from pathlib import Path

import bson
from bson import json_util

from harness import Davit

WORDS = {"": None, "true": True, "false": False}
KINDS = {int: "int", bool: "boolean", str: "text"}


def parse(text):
    """The names of the columns, and the records."""
    reader = csv.DictReader(io.StringIO(text))
    return reader.fieldnames, [
        {name: int(value) if value.isdigit() else WORDS.get(value, value)
         for name, value in record.items()} for record in reader]


def create(db, table, text, key_size=1, empty=False):
    columns, records = parse(text)
    db.create(table, {name: KINDS[type(records[0][name])] for name in columns}, columns[:key_size])
    if not empty:
        db.insert(table, columns, [tuple(record.values()) for record in records])


def convert(content, source, target):
    """Through davit, for Parquet and ORC, which test_columnar.py compares with Arrow's own."""
    with tempfile.TemporaryDirectory() as directory:
        davit = Davit(Path(directory))
        davit("load", "-url", davit.write(f"in{source}", content), "-t", "t")
        davit("unload", "-url", f"out{target}", "-t", "t")
        return (davit.dir / f"out{target}").read_bytes()


def encode(text, name):
    """In the format that the file's suffixes say."""
    suffix, records = Path(name).suffix, parse(text)[1]
    if suffix == ".gz":
        return gzip.compress(encode(text, Path(name).stem))
    if suffix in (".parquet", ".orc"):
        return convert(text, ".csv", suffix)
    if suffix == ".bson":
        return b"".join(map(bson.encode, records))
    if suffix in (".json", ".jsonl"):
        return "".join(json.dumps(record) + "\n" for record in records).encode()
    return text.encode()


def decode(content, name):
    suffix = Path(name).suffix
    if suffix in (".gz", ".zst", ".zstd"):
        plain = subprocess.run(["zstd", "-dc"], input=content, capture_output=True, check=True)
        return decode(plain.stdout, Path(name).stem)
    if suffix in (".parquet", ".orc"):
        return decode(convert(content, suffix, ".csv"), "converted.csv")
    if suffix == ".bson":
        return bson.decode_all(content)
    if suffix in (".json", ".jsonl"):
        return [json_util.loads(line) for line in content.decode().splitlines()]
    return parse(content.decode())[1]
