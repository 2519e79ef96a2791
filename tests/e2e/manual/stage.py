"""Runs an example of the manual on sample tables, with the tests' servers in place of its hosts."""

import json
import re
import shlex
from pathlib import Path

from cassandra_server import SCRIPT
from harness import PROGRAM, ROOT
from manual import EXAMPLES, tables
from manual.scenes import STALE
from remote_servers import scripted
from scalardb_tables import sqlite_table
from stores.sqlite import SQLite

COMMAND = re.compile(r"(?:\./davit|davit|dsbulk|hoardDB-cli) (\w+)")
MOVES_ROWS = ("load", "unload", "count", "copy", "verify", "run")
# What no server of the tests stands in for: clouds, bundles and accounts.
ELSEWHERE = re.compile(r"\b(s3|oss|hdfs|webhdfs|maxcompute)://| -[bu] ")
URLS = {"postgres": r"postgresql://\S+", "mysql": r"mysql://\S+", "mongodb": r"mongodb://\S+",
        "cassandra": r"cassandra://\S+"}


def servers_for(command):
    """With a keyspace or a query and no URL, a job goes to Cassandra."""
    names = [name for name, url in URLS.items() if re.search(url, command)]
    if re.search(" -(h|k|query) ", command) and not re.search(" -db |schemaFile", command):
        names.append("cassandra")
    return names


def job_files(example):
    return {other.file_name(): other.text for other in EXAMPLES
            if other.page == example.page and other.file_name()}


def is_elsewhere(example):
    named = [text for name, text in job_files(example).items() if name in example.text]
    return any(ELSEWHERE.search(text) for text in [example.text, *named])


def shows(pattern, text):
    """In the pattern, ... stands for any text."""
    return re.fullmatch(".*".join(map(re.escape, pattern.split("..."))), text, re.S)


def flatten(tree, prefix=""):
    flat = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {
            prefix + key: value}
    return flat


class Stage:
    """`open_database` gives an empty one of the store with that name."""

    def __init__(self, davit, example, scene, open_database, stack):
        self.davit, self.example, self.scene = davit, example, scene
        self.open_database, self.stack = open_database, stack
        self.ours = {}  # The databases and web servers that may be reached, by their URLs.
        files = job_files(example)
        variables = re.findall(r"\$\{?([A-Z_]+)", "".join([example.text, *files.values()]))
        self.env = {name: "sqlite:davit.db" if name.endswith("URL") else "secret"
                    for name in variables}
        self.env |= {"HOME": str(davit.dir), "CPATH": str(ROOT / "src/mapping/expr"),
                     "no_proxy": "*"}
        for name, content in (files | {"sample.csv": None} | scene.files).items():
            davit.write(name, tables.encode(scene.rows, name) if content is None else content)
        if example.language != "sh":
            davit.write(f"example.{example.language}", example.text)
        if scene.scalardb:
            sqlite_table(davit.dir, *scene.scalardb)
        for command in [*(example.earlier if scene.follows else ()), scene.before]:
            self.shell(command)

    def shell(self, command, **options):
        path = shlex.quote(f"{self.davit.dir}/bin:{PROGRAM.parent}")
        command = re.sub(r"^(\./davit|hoardDB-cli) ", "davit ", command or ":")
        return self.davit("-o", "pipefail", "-c", f"PATH={path}:$PATH; {command}", program="bash",
                          env=self.env, **options)

    def check_output(self, command=":"):
        output = self.shell(f"{command} && {self.scene.after or ':'}").stdout.decode()
        assert shows(self.scene.prints or "", output), output

    def as_config(self, command, action):
        without_redirection = re.sub(r" > \S+$", "", command)
        return COMMAND.sub(f"davit config {action}", without_redirection, 1)

    def check_settings(self, command):
        """Contacts nothing."""
        verb = COMMAND.match(command)[1]
        doing = "" if verb == "run" else f" --job.command {verb}"
        report = json.loads(self.shell(
            self.as_config(command, f"check --json --stubEnv true{doing}"), code=(0, 3)).stdout)
        assert report["errors"] + report["warnings"] == []

    def use_cassandra(self, command, db):
        host, keyspace = db.keyspace.host, db.keyspace.name
        jmx = f"-h 127.0.0.1 -p {7198 + int(host.split('.')[-1])}"
        self.davit.write("bin/nodetool", f"#!/bin/sh\nHOME={Path.home()} exec {SCRIPT} java . "
                         f'-XX:TieredStopAtLevel=1 org.apache.cassandra.tools.NodeTool {jmx} "$@"'
                         ).chmod(0o755)
        self.ours[host] = db
        if " -db " not in command:
            command = COMMAND.sub(rf"\g<0> -h {host}", re.sub(r" -h \S+", "", command), 1)
        return re.sub(r" -k \S+", f" -k {keyspace}", command), f"cassandra://{host}/{keyspace}"

    def serve(self, match):
        content = tables.encode(self.scene.rows, match[1])
        port = self.stack.enter_context(scripted(lambda request: (200, {}, content)))
        self.ours[url := f"http://127.0.0.1:{port}/{match[1]}"] = None
        return url

    def rewrite(self, command):
        command = command.replace("/usr/share/davit/", f"{ROOT}/conf/")
        for name in servers_for(command):
            db = self.open_database(name)
            if name == "cassandra":
                command, url = self.use_cassandra(command, db)
            else:
                url = db.args[1]
            if name == "postgres":
                command = re.sub(r" -k \S+", f" -k {db.schema}", command)
            self.ours[url] = db
            command = re.sub(URLS[name], shlex.quote(url), command)
        return re.sub(r"https?://[^/\s]+/(\S+)", self.serve, command)

    def resolve(self, command):
        """The settings, once they are known to reach nothing but the tests' own servers."""
        words = shlex.split(command)
        settings = {"store.url": words[words.index("-db") + 1]} if "-db" in words else {}
        if COMMAND.match(command)[1] in MOVES_ROWS:
            tree = json.loads(self.shell(self.as_config(command, "show --format json")).stdout)
            settings = flatten(tree.get("davit", {}) | tree.get("datastax-java-driver", {}))
            words = re.findall(r'"([^"]*)"', json.dumps(settings))
        hosts = settings.get("basic.contact-points", [])
        if "store.url" not in settings and "store.bulkload.schemaFile" not in settings:
            assert hosts or not {"schema.keyspace", "schema.query"} & set(settings)
        assert {word for word in words if "://" in word} | set(hosts) <= set(self.ours)
        return {"store.url": hosts[0] if hosts else "sqlite:davit.db"} | settings

    def database(self, url):
        return self.ours.get(url) or SQLite(self.davit.dir / url.removeprefix("sqlite:"))

    def write_input(self, url):
        name = url.replace("*", "1")
        if name.endswith("/") or "." not in name.rsplit("/", 1)[-1]:
            name += "/" + self.scene.member
        if "://" not in url and not ("*" in url and self.scene.before):
            if not (self.davit.dir / name).exists():
                self.davit.write(name, tables.encode(self.scene.rows, name))

    def prepare_destination(self, db, table, settings):
        """Makes the table, unless davit is meant to."""
        scene, is_upsert = self.scene, settings.get("schema.mode") == "upsert"
        creates = isinstance(db, SQLite) or db.args[1].startswith("mongodb:")
        if self.example.language == "sql":
            db.sql(self.example.text)
        if scene.sql:
            db.sql(scene.sql)
        elif scene.held or is_upsert:
            tables.create(db, table, scene.held or STALE)
        elif not creates and "schema.create" not in settings:
            tables.create(db, table, scene.rows, empty=True)

    def unloaded(self, command, settings, stdout):
        redirected = re.search(r" > (\S+)$", command)
        url = redirected[1] if redirected else settings.get("connector.url", "-")
        if url == "-":
            return tables.decode(stdout, "out." + settings.get("connector.name", "csv"))
        path = self.davit.dir / url
        files = sorted(path.rglob("output-*")) if path.is_dir() else [path]
        return [record for file in files for record in tables.decode(file.read_bytes(), file.name)]

    def run(self, command):
        """Runs a command of davit's, and checks its result."""
        scene, verb = self.scene, COMMAND.match(command)[1]
        if verb in ("config", "help"):
            assert bool(self.shell(command).stdout) == ("config check" not in command)
            return
        command = self.rewrite(command)
        settings = self.resolve(command)
        verb = {"run": settings.get("job.command"), "ingest": "load"}.get(verb, verb)
        table = settings.get("schema.table", "*").replace("*", scene.table)
        db = self.database(settings["store.url"])
        target = self.database(settings.get("target.store.url", settings["store.url"]))
        target_table = settings.get("target.schema.table", table)
        if verb in ("load", "verify") and "connector.url" in settings:
            self.write_input(settings["connector.url"])
        if scene.prints is not None:
            if scene.sql:
                db.sql(scene.sql)
            self.check_output(command)
            return
        expected = scene.result or scene.rows
        if verb != "load":
            tables.create(db, table, expected if verb == "verify" else scene.rows, scene.key_size)
        if verb in ("load", "copy"):
            self.prepare_destination(target, target_table, settings)
        elif "target.store.url" in settings:
            tables.create(target, target_table, expected)

        result = self.shell(command)
        columns, records = tables.parse(expected)
        if verb == "count":
            assert str(len(records)) in result.stdout.decode().splitlines()
        elif verb == "verify":
            assert f"{len(records)} read, {len(records)} equal" in result.err
        else:
            found = ([[record[name] for name in columns]
                      for record in self.unloaded(command, settings, result.stdout)]
                     if verb == "unload" else target.select(target_table, columns))
            order = list if "schema.orderBy" in settings else sorted
            assert order(list(map(str, row)) for row in found) == order(
                list(map(str, record.values())) for record in records)
