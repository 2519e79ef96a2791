"""The pages of the manual, and the examples in them."""

import re
import textwrap
from dataclasses import dataclass

import pytest

from harness import ROOT

pytest.register_assert_rewrite("manual.stage")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Fenced, or indented after an empty line.
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$|(?<=\n\n)((?:^ {4}[^\n]*\n)+)", re.M | re.S)


@dataclass(frozen=True)
class Example:
    """One command of a shell block, or the whole of a block in another language."""

    page: str
    line: int
    language: str
    text: str
    earlier: tuple = ()  # The commands before it in its block.

    def __str__(self):
        return f"{self.page}:{self.line}"

    def file_name(self):
        """What a job file's first line calls it, as in `# orders.conf`."""
        named = self.language == "hocon" and re.match(r"# ([\w.-]+\.conf)\n", self.text)
        return named[1] if named else None


def commands(page, first_line, block):
    earlier = ()
    for match in re.finditer(r"(?:.*\\\n)*.+", block):
        text = re.sub(r"(^| +)# .*", "", re.sub(r" *\\\n *", " ", match[0])).strip()
        if text:
            yield Example(page, first_line + block.count("\n", 0, match.start()), "sh", text,
                          earlier)
            earlier += (text,)


def examples(path):
    page, text = str(path.relative_to(ROOT)), path.read_text()
    for match in BLOCK.finditer(text):
        group = 3 if match[3] else 2
        line = text.count("\n", 0, match.start(group)) + 1
        block = textwrap.dedent(match[group])
        if (match[1] or "sh") == "sh":
            yield from commands(page, line, block)
        else:
            yield Example(page, line, match[1], block)


def prose(path):
    return BLOCK.sub("", path.read_text())


def code_spans(path):
    return [" ".join(span.split()) for _, span in re.findall(r"(`+)(.+?)\1", prose(path), re.S)]


def links(path):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(path)))


def anchors(path):
    """As GitHub makes them."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(path), re.M)}


EXAMPLES = [example for page in PAGES for example in examples(page)]
