"""Seeded CSV in the shapes that `make bench-wide` times. Each starts with `id`, which counts from
0, and `part`, which is id modulo 1,000. At 1,000,000 ROWS each is about 100 MB."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from random import Random

from datasets import WORDS, Data

DIMENSIONS = 1536
DATE_PATTERN = "d MMM yyyy HH:mm:ss xxx"
SCRIPTS = "клапан давление βαλβίδα 阀门压力 ポンプ停止 펌프 صمام שסתום वाल्व วาล์ว 🚚".split()


@dataclass(frozen=True)
class Field:
    kind: str
    make: Callable[[Random], object]
    # How many different values there are.
    variety: int = 50_000


def some_date(random: Random) -> str:
    moment = datetime(1990, 1, 1) + timedelta(seconds=random.randrange(10 ** 9))
    return f"{moment.day} {moment:%b %Y %T} {random.choice(['+01:00', '-08:00', '+05:30'])}"


def mostly_null(field: Field) -> Field:
    return Field(field.kind, lambda random: field.make(random) if random.random() < 0.1 else "")


INT = Field("int", lambda random: random.randint(-10 ** 9, 10 ** 9))
PRICE = Field("double", lambda random: random.randrange(10 ** 6) / 100)
DOUBLE = Field("double", lambda random: f"{random.gauss(0, 1) * 10 ** random.randint(-9, 9):.17g}")
WORD = Field("text", lambda random: random.choice(WORDS))
PHRASE = Field("text", lambda random: " ".join(random.choices(WORDS, k=random.randint(1, 7))))
SPEECH = Field("text", lambda random: '{}, "{}" {}'.format(*random.choices(WORDS, k=3)))
FOREIGN = Field("text", lambda random: " ".join(random.choices(SCRIPTS, k=random.randint(1, 3))))
ESSAY = Field("text", lambda random: ", ".join(random.choices(WORDS, k=150_000))[:10 ** 6], 10)
DATE = Field("timestamp", some_date)
# DSBulk needs the spaces.
VECTOR = Field("vector", lambda random: "[{}]".format(", ".join(
    f"{random.gauss(0, 0.03):.5g}" for _ in range(DIMENSIONS))), 200)
PLAIN = INT, PRICE, WORD, PHRASE, INT, PHRASE


@dataclass(frozen=True)
class Shape:
    name: str
    fields: Sequence[Field]
    # It has one row for this many ROWS, and no fewer than `fewest`.
    scale: int = 1
    fewest: int = 1000
    quoted: bool = False
    most_files: int = 1
    # Every tenth row has a word in place of its first field, a number.
    spoiled: bool = False

    @property
    def columns(self) -> dict[str, str]:
        return {"id": "bigint", "part": "int"} | {
            f"c{number}": field.kind for number, field in enumerate(self.fields)}

    def rows(self, data: Data) -> int:
        return max(data.rows // self.scale, self.fewest)

    def rows_in_a_file(self, data: Data) -> int:
        return max(self.rows(data) // self.most_files, 10)

    def totals(self, data: Data) -> tuple[int, int]:
        """The number of good rows, and the sum of their ids."""
        every = range(self.rows(data))
        bad = every[9::10] if self.spoiled else range(0)
        return len(every) - len(bad), sum(every) - sum(bad)

    def records(self, random: Random, count: int) -> Iterator[Sequence[object]]:
        pools = {field: [str(field.make(random)) for _ in range(min(count, field.variety))]
                 for field in dict.fromkeys(self.fields)}
        columns = [random.choices(pools[field], k=count) for field in self.fields]
        if self.spoiled:
            columns[0][9::10] = ["unknown"] * (count // 10)
        return zip(range(count), (number % 1000 for number in range(count)), *columns)

    def directory(self, data: Data) -> Path:
        def write(path: Path, random: Random) -> None:
            path.mkdir(exist_ok=True)
            count, step = self.rows(data), self.rows_in_a_file(data)
            records = self.records(random, count)
            for start in range(0, count, step):
                with (path / f"{start:09}.csv").open("w", newline="", encoding="utf-8") as file:
                    writer = csv.writer(file, lineterminator="\n",
                                        quoting=csv.QUOTE_ALL if self.quoted else csv.QUOTE_MINIMAL)
                    writer.writerow(self.columns)
                    writer.writerows(islice(records, step))

        return data.file("".join(filter(str.isalnum, self.name)), write)


SHAPES = [
    Shape("plain", PLAIN),
    Shape("300 columns", [INT, PRICE, WORD] * 99 + [INT], scale=25),
    Shape("1 MB fields", [ESSAY], scale=10_000, fewest=10),
    Shape("all quoted", [INT, PRICE, WORD, SPEECH, INT, SPEECH], quoted=True),
    Shape("mostly nulls", [mostly_null(field) for field in (INT, PRICE, WORD)] * 15),
    Shape("non-Latin text", [FOREIGN] * 3),
    Shape("dates with a zone", [DATE] * 3),
    Shape("17-digit doubles", [DOUBLE] * 5),
    Shape("1,536 floats", [VECTOR], scale=150),
    Shape("small files", PLAIN, most_files=2000),
    Shape("10% bad rows", PLAIN, spoiled=True),
]
