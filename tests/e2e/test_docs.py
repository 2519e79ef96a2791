"""The README and docs/: their examples run, and what they name exists."""

import importlib
import json
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from harness import PROGRAM, ROOT, Davit
from manual import EXAMPLES, PAGES, anchors, code_spans, links
from manual.scenes import SCENES, scene_for
from manual.stage import COMMAND, Stage, is_elsewhere, servers_for, shows

# Commands that build, install or test davit, or need a cluster. What they name is checked.
NOT_RUN = re.compile(r"(sudo )?(make|\./autogen\.sh|\./configure|contrib/|apt |apt-get |git clone "
                     r"|/usr/bin/python3 -m pytest |spark-submit |FUZZ_TARGET=)")
AUTOMAKE_TARGETS = {"check", "clean", "dist", "distcheck", "distclean", "install", "installcheck",
                    "uninstall"}
FILE_SUFFIXES = {"bad", "conf", "cql", "csv", "json", "h", "c", "yaml"}
# Of other programs.
FOREIGN_NAMES = {"-ap", "-ts", "-infinity", "authSource", "readPreference", "replicaSet",
                 "tlsCAFile", "tlsCertificateKeyFile", "tableName"}
DESCRIBING = [*PAGES, ROOT / "ARCHITECTURE.md"]


def name_of(page):
    return page.name


def marked(example):
    """One that needs a server runs on the worker that has it."""
    servers = [] if is_elsewhere(example) else servers_for(scene_for(example).run or example.text)
    group = "cassandra" if "cassandra" in servers else "copy" if servers[1:] else "".join(servers)
    marks = [pytest.mark.xdist_group(group)] if group else []
    if re.search(r"parquet|\borc\b", f"{example.text} {scene_for(example)}"):
        marks.append(pytest.mark.skipif(not PROGRAM.with_name("davit-arrow").exists(),
                                        reason="davit has no Arrow"))
    return pytest.param(example, marks=marks, id=str(example))


def in_language(*languages):
    return [marked(example) for example in EXAMPLES if example.language in languages]


class Names:
    """All that the manual may name."""

    def __init__(self, davit):
        schema = json.loads(davit("help", "--format", "schema").stdout)["properties"]
        self.settings = schema["davit"]
        self.settings["properties"]["driver"] = schema["datastax-java-driver"]
        self.keys = set(re.findall(r'"(\w+)"', json.dumps(schema)))
        self.keys |= set(re.findall(r'"(\w+)"', "".join(
            path.read_text() for path in (ROOT / "src").rglob("*.c") if "lindorm" in str(path))))
        manual = davit("help", "--format", "man1").stdout.decode().replace("\\-", "-")
        self.commands = set(re.findall(r"^\.B \\&(\w+)|^\.SS \\&davit (\w+)", manual, re.M))
        self.commands = {"".join(groups) for groups in self.commands}
        configure = subprocess.run([ROOT / "configure", "--help"], capture_output=True, text=True)
        scripts = [path.read_text() for path in (ROOT / "contrib").rglob("*")
                   if path.is_file() and path.parent.name != "completion"]
        self.options = set(re.findall(r"-[\w-]+", "".join([manual, configure.stdout, *scripts])))
        self.targets = AUTOMAKE_TARGETS | {
            target for path in [ROOT / "Makefile.am", *ROOT.glob("*/**/local.am")]
            for target in re.findall(r"^([\w-]+):", path.read_text(), re.M)}

    def is_setting(self, path):
        node = self.settings
        for key in path.split("."):
            if key == "*" or "properties" not in node:
                return key == "*" or node.get("type") == ["object", "null"]
            node = node["properties"].get(key) or node.get("additionalProperties")
            if not isinstance(node, dict):
                return False
        return True

    def unknown(self, code):
        """What this command or span of code names that does not exist."""
        for path in re.findall(r"(?:(?<![\w./$-])|--)(?:davit\.)?([a-z]\w*(?:\.[\w*-]+)+)", code):
            first, last = path.split(".")[0], path.split(".")[-1]
            if first in self.settings["properties"] and last not in FILE_SUFFIXES:
                yield from () if self.is_setting(path) else [path]
        for path in re.findall(r"(?<![\w/.-])(?:conf|contrib|docs|schemas|src|tests)/[\w./*-]+",
                               code):
            yield from () if list(ROOT.glob(path.rstrip("/"))) else [path]
        for words in re.findall(r"(?:^|&& |sudo )make((?: [a-z][\w-]*)+)", code):
            yield from set(words.split()) - self.targets
        yield from set(re.findall(r"^davit ([a-z]+)", code)) - self.commands
        yield from set(re.findall(r"^[a-z]+(?:[A-Z][a-z]*)+(?=$| =)", code)) - self.keys
        if re.match(r"-|davit |\./configure |contrib/", code):
            options = re.findall(r"(?<!\S)--?[a-z][\w-]*(?![\w.-])", code)
            # Of --with-X and --without-X, configure lists one.
            yield from (option for option in options if not self.options & {
                option, option.replace("without", "with"), option.replace("with-", "without-")})


@pytest.fixture(scope="module", name="names")
def known_names(tmp_path_factory):
    return Names(Davit(tmp_path_factory.mktemp("names")))


@pytest.fixture(name="staged")
def stage_maker(davit, request, tmp_path_factory):
    with ExitStack() as stack:
        def open_database(name):
            module = importlib.import_module(f"stores.{name}")
            return stack.enter_context(contextmanager(module.database)(request, tmp_path_factory))

        yield lambda example: Stage(davit, example, scene_for(example), open_database, stack)


@pytest.mark.parametrize("example", in_language("sh"))
def test_command(example, staged, names):
    if COMMAND.match(example.text):
        assert not {"|", "&&", "||", ";"} & set(shlex.split(example.text)), "one command a line"
        stage = staged(example)
        (stage.check_settings if is_elsewhere(example) else stage.run)(example.text)
    elif NOT_RUN.match(example.text):
        assert not list(names.unknown(example.text))
    else:
        assert example.text.split()[0] == scene_for(example).program, "nothing runs or checks this"
        staged(example).check_output(example.text)


@pytest.mark.parametrize("example", in_language("hocon", "json", "sql"))
def test_file(example, staged):
    stage = staged(example)
    if example.language == "hocon":
        stage.check_settings("davit run example.hocon")
    if stage.scene.run:
        stage.run(stage.scene.run)
    elif example.language != "hocon":
        assert stage.scene.after, "nothing uses this example; give it a scene"
        stage.check_output()


@pytest.mark.parametrize("page", sorted({e.page for e in EXAMPLES if e.language == "console"}))
def test_transcript(page, staged, davit):
    """A page's `console` blocks are one sitting. They show some lines, with ... for any text."""
    blocks = [e for e in EXAMPLES if e.page == page and e.language == "console"]
    shutil.copytree(ROOT / "conf", davit.dir / "conf")
    stage = staged(blocks[0])
    for step in re.split(r"^\$ ", "".join(block.text for block in blocks), flags=re.M)[1:]:
        command, *shown = step.splitlines()
        assert "://" not in command and not servers_for(command)
        result = stage.shell(f"({command}) 2>&1", code=(0, 1, 3))
        output = result.stdout.decode()
        assert result.returncode == ("rejected" in step), output
        lines = iter(re.sub(r"; the \w+ set the pace| +(?=   #)", "", output).splitlines())
        for line in shown:
            assert any(shows(line, found) for found in lines), f"{line}\nis not in\n{output}"


def test_every_block_is_tested_and_every_scene_used():
    languages = {"sh", "console", "hocon", "json", "sql"}
    assert [str(example) for example in EXAMPLES if example.language not in languages] == []
    used = [scene_for(example) for example in EXAMPLES]
    assert [key for key, scene in SCENES.items() if not any(scene is one for one in used)] == []


@pytest.mark.parametrize("path", sorted((ROOT / "conf/examples").glob("*.conf")), ids=name_of)
def test_example_job_files_are_sound(davit, path):
    report = json.loads(davit("config", "check", path, "--stubEnv", "true", "--json").stdout)
    assert report["warnings"] == []


def test_what_the_pages_name_exists(names):
    assert [f"{page.name}: {name}" for page in DESCRIBING for span in code_spans(page)
            for name in names.unknown(span) if name not in FOREIGN_NAMES] == []


@pytest.mark.parametrize("code, unknown", [
    ("schema.mode = upsert", []), ("--schema.moda upsert", ["schema.moda"]),
    ("codec.columns.NAME.lokale", ["codec.columns.NAME.lokale"]), ("maxRekords", ["maxRekords"]),
    ("davit lode -urll x", ["lode", "-urll"]), ("make benches", ["benches"]),
    ("contrib/gone --x-y", ["contrib/gone", "--x-y"]),
])
def test_a_wrong_name_is_noticed(names, code, unknown):
    assert list(names.unknown(code)) == unknown


def test_links_lead_somewhere_and_reach_every_page():
    broken, reached = [], {ROOT / "README.md"}
    for page in [*DESCRIBING, ROOT / "CHANGELOG.md"]:
        for link in links(page):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            if "://" not in link and not (target.exists() and (
                    not anchor or anchor in anchors(target))):
                broken.append(f"{page.name}: {link}")
            reached |= {target} - {page}
    assert broken == []
    assert set(PAGES) - reached == set()
