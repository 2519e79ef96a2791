"""Seeded data in four shapes. A file is made when first asked for, and kept for the next run.

events   ROWS rows, as CSV, JSON Lines and gzip. In time order; (device, ts) is unique.
         device uuid, ts timestamp, seq bigint, kind text, value double, amount decimal(12,2),
         ok boolean, note text
wide     ROWS / 20 rows of CSV. id bigint, then c0 to c99: int, double, text and date in turn,
         three in ten of them empty
nested   ROWS / 10 lines of JSON. id uuid, tags set<text>, attrs map<text, int>,
         address {street text, city text, zip int}, history list<double>
vectors  ROWS / 100 lines of JSON. id bigint, title text, embedding vector<float, 768>
"""

import csv
import json
import subprocess
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from random import Random
from typing import NamedTuple

EVENT_COLUMNS = ("device", "ts", "seq", "kind", "value", "amount", "ok", "note")
WIDE_COLUMNS = 100
DIMENSIONS = 768
DEVICES = 10_000
KINDS = ("start", "stop", "reading", "fault", "sync", "tap", "order", "update")
WORDS = ("valve pressure steady rising falling pump idle inlet outlet filter blocked cleared "
         "operator reset upstream tank level alarm test passed").split()
PLACES = "ridge valley São river Malmö summit 大阪 glacier meadow café trail lake pass".split()


class Event(NamedTuple):
    device: str
    ts: str
    seq: int
    kind: str
    value: float
    amount: str
    ok: str
    note: str


class Totals(NamedTuple):
    """What any faithful copy of the events adds up to."""

    rows: int
    seq: int
    cents: int
    note_characters: int


def totals_of_csv(paths: Iterable[Path]) -> Totals:
    """Of CSV files of events, each with a header."""
    rows = seq = cents = characters = 0
    for path in paths:
        with path.open(newline="", encoding="utf-8") as file:
            reader = csv.reader(file)
            header = next(reader, EVENT_COLUMNS)
            seq_at, amount_at, note_at = map(header.index, ("seq", "amount", "note"))
            for row in reader:
                rows += 1
                seq += int(row[seq_at])
                cents += round(float(row[amount_at]) * 100)
                characters += len(row[note_at])
    return Totals(rows, seq, cents, characters)


def new_uuid(random: Random) -> str:
    return str(uuid.UUID(bytes=random.randbytes(16), version=4))


def new_note(random: Random) -> str:
    """One in five has a comma, and one in fifty quotes as well."""
    first, *rest = random.choices(WORDS, k=random.randint(2, 6))
    style = random.randrange(50)
    tail = " ".join(rest)
    return f'{first}, "{tail}"' if style == 0 else f"{first}{',' * (style < 10)} {tail}"


def events(random: Random, count: int) -> Iterator[Event]:
    devices = [new_uuid(random) for _ in range(DEVICES)]
    notes = [new_note(random) for _ in range(min(count, 40_000))]
    draw = random.random
    minute, millis = datetime(2025, 3, 1), 0
    prefix = minute.isoformat(timespec="minutes")
    for seq in range(count):
        millis += 1 + int(draw() * 200)
        if millis >= 60_000:
            minute, millis = minute + timedelta(minutes=1), millis - 60_000
            prefix = minute.isoformat(timespec="minutes")
        yield Event(devices[int(draw() * DEVICES)], f"{prefix}:{millis / 1000:06.3f}Z", seq,
                    KINDS[int(draw() * len(KINDS))], int((draw() - 0.5) * 2e9) / 1e6,
                    f"{draw() * 1e5:.2f}", "true" if draw() < 0.9 else "false",
                    notes[int(draw() * len(notes))])


def wide_rows(random: Random, count: int) -> Iterator[Sequence[object]]:
    makers: list[Callable[[], object]] = [
        lambda: random.randint(-999_999, 999_999),
        lambda: random.uniform(0, 1000),
        lambda: " ".join(random.choices(PLACES, k=2)),
        lambda: date(1970, 1, 1) + timedelta(days=random.randrange(22_000)),
    ]
    pools = [[str(make()) for _ in range(min(count, 35_000))] for make in makers]
    for pool in pools:
        pool += [""] * (len(pool) * 3 // 7)
    yield ["id", *(f"c{column}" for column in range(WIDE_COLUMNS))]
    columns = [random.choices(pools[column % 4], k=count) for column in range(WIDE_COLUMNS)]
    yield from zip(range(count), *columns)


def nested_document(random: Random) -> dict[str, object]:
    def some_places() -> list[str]:
        return random.sample(PLACES, random.randint(1, 5))

    return {
        "id": new_uuid(random),
        "tags": some_places(),
        "attrs": {place: random.randrange(1000) for place in some_places()},
        "address": {"street": " ".join(random.choices(PLACES, k=2)), "city": random.choice(PLACES),
                    "zip": random.randrange(100_000)},
        "history": [random.randrange(100_000) / 1000 for _ in range(random.randint(1, 10))],
    }


def vector_lines(random: Random, count: int) -> Iterator[str]:
    numbers = [str(round(random.uniform(-1, 1), 6)) for _ in range(100_000)]
    for number in range(count):
        title = " ".join(random.choices(PLACES, k=2))
        embedding = ", ".join(random.choices(numbers, k=DIMENSIONS))
        yield f'{{"id": {number}, "title": "{title}", "embedding": [{embedding}]}}'


def event_line(event: Event) -> str:
    device, ts, seq, kind, value, amount, ok, note = event
    return (f'{{"device":"{device}","ts":"{ts}","seq":{seq},"kind":"{kind}","value":{value},'
            f'"amount":{amount},"ok":{ok},"note":{json.dumps(note)}}}')


def write_csv(path: Path, *parts: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        for rows in parts:
            csv.writer(file, lineterminator="\n").writerows(rows)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


@dataclass(frozen=True)
class Data:
    directory: Path
    rows: int
    seed: int

    @property
    def wide_rows(self) -> int:
        return max(self.rows // 20, 1)

    @property
    def nested_rows(self) -> int:
        return max(self.rows // 10, 1)

    @property
    def vector_rows(self) -> int:
        return max(self.rows // 100, 1)

    def file(self, name: str, write: Callable[[Path, Random], object]) -> Path:
        path = self.directory / f"rows-{self.rows}-seed-{self.seed}" / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"{name}.partial")
            write(partial, Random(self.seed))
            partial.rename(path)
        return path

    def events_csv(self) -> Path:
        return self.file("events.csv", lambda path, random: write_csv(
            path, [EVENT_COLUMNS], events(random, self.rows)))

    def events_jsonl(self) -> Path:
        return self.file("events.jsonl", lambda path, random: write_lines(
            path, map(event_line, events(random, self.rows))))

    def events_gzip(self) -> Path:
        def write(path: Path, _: Random) -> None:
            with path.open("wb") as file:
                subprocess.run(["gzip", "--stdout", self.events_csv()], stdout=file, check=True)

        return self.file("events.csv.gz", write)

    @cached_property
    def event_totals(self) -> Totals:
        saved = self.file("totals.json", lambda path, _: path.write_text(
            json.dumps(totals_of_csv([self.events_csv()]))))
        return Totals(*json.loads(saved.read_text()))

    def wide_csv(self) -> Path:
        return self.file("wide.csv", lambda path, random: write_csv(
            path, wide_rows(random, self.wide_rows)))

    def nested_jsonl(self) -> Path:
        return self.file("nested.jsonl", lambda path, random: write_lines(path, (
            json.dumps(nested_document(random), ensure_ascii=False)
            for _ in range(self.nested_rows))))

    def vectors_jsonl(self) -> Path:
        return self.file("vectors.jsonl", lambda path, random: write_lines(
            path, vector_lines(random, self.vector_rows)))
