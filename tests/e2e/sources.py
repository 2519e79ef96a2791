"""Small CSV sources, in every wrapping, and a way to see which of their rows were loaded."""

import bz2
import gzip
import io
import lzma
import struct
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path


def csv(*ids):
    return ("id,v\n" + "".join(f"{i},row {i}\n" for i in ids)).encode()


def load(davit, *args, **options):
    """Loads into a new table t, and returns its ids in the order that they were written."""
    davit.script("DROP TABLE IF EXISTS t; CREATE TABLE t (id INTEGER, v TEXT)")
    davit("load", "-t", "t", *args, **options)
    rows = davit.rows("SELECT id, v FROM t ORDER BY rowid")
    assert all(v == f"row {i}" for i, v in rows)
    return [i for i, _ in rows]


def refusal(davit, *args, **options):
    """The messages of a load that must fail."""
    davit.script("DROP TABLE IF EXISTS t; CREATE TABLE t (id INTEGER, v TEXT)")
    return davit("load", "-t", "t", *args, code=3, **options).err


def through(*command):
    return lambda data: subprocess.run(command, input=data, capture_output=True, check=True).stdout


def seven_zip(members, *options):
    with tempfile.TemporaryDirectory() as directory:
        for name, data in members.items():
            Path(directory, name).parent.mkdir(parents=True, exist_ok=True)
            Path(directory, name).write_bytes(data)
        subprocess.run(["7z", "a", *options, "archive.out", *members], cwd=directory, check=True,
                       capture_output=True)
        return Path(directory, "archive.out").read_bytes()


def deflate64(data):
    archive = seven_zip({"in": data}, "-tzip", "-mm=Deflate64")
    method, size, name, extra = struct.unpack_from("<H8xI4xHH", archive, 8)
    assert method == 9
    return archive[30 + name + extra:][:size]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def snappy(data):
    """Chunks that are by turns plain and one compressed literal, each followed by padding."""
    framed = b"\xff\x06\x00\x00sNaPpY"
    for number, start in enumerate(range(0, len(data), 60)):
        block = data[start:start + 60]
        crc = crc32c(block)
        body = struct.pack("<I", (crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF)
        body += block if number % 2 else bytes([len(block), len(block) - 1 << 2]) + block
        framed += struct.pack("<I", len(body) << 8 | number % 2) + body + b"\xfe\x01\x00\x00\x00"
    return framed


# The suffix, and the function that compresses.
COMPRESSIONS = {
    "gzip": (".gz", gzip.compress),
    "bzip2": (".bz2", bz2.compress),
    "xz": (".xz", lambda data: lzma.compress(data, preset=0)),
    "zstd": (".zstd", through("zstd", "-c")),
    "lz4": (".lz4", through("lz4", "-c")),
    "snappy": (".snappy", snappy),
    "deflate": (".deflate", zlib.compress),
    "lzma": (".lzma", lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0)),
    "brotli": (".br", through("brotli", "-c", "-q", "4")),
    "z": (".Z", through("compress", "-c")),
    "deflate64": (".deflate64", deflate64),
}


def tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


ARCHIVES = {
    "a.tar": tar,
    "a.tgz": lambda members: gzip.compress(tar(members)),
    "a.tar.zst": lambda members: through("zstd", "-c")(tar(members)),
    "a.zip": zip_of,
    "a.7z": lambda members: seven_zip(members, "-t7z"),
}
