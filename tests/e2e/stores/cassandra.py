from datetime import date, datetime, time, timedelta

from cassandra.util import Date, Time

from cassandra_server import Keyspace, shared_node
from stores import Database


def plain(value):
    if isinstance(value, Date):
        return date.fromordinal(date(1970, 1, 1).toordinal() + value.days_from_epoch)
    if isinstance(value, Time):
        return time(value.hour, value.minute, value.second, value.nanosecond // 1000)
    if isinstance(value, datetime):  # The driver takes milliseconds through a float.
        return value.replace(microsecond=0) + timedelta(milliseconds=round(value.microsecond / 1e3))
    return value


class Cassandra(Database):
    types = {name: name for name in (
        "smallint", "int", "bigint", "float", "double", "decimal", "boolean", "text", "blob",
        "uuid", "date", "time", "timestamp")}
    beyond = {"timestamp": {"2038-01-19T03:14:08.000001Z"}}
    has_transactions = has_foreign_keys = has_defaults = has_keyless_tables = False
    delete_finds_rows = False
    awkward_table = "Select"
    kill_rows = 8000

    def __init__(self, keyspace):
        self.keyspace, self.args = keyspace, keyspace.args
        keyspace.session.set_keyspace(keyspace.name)

    def sql(self, statement, parameters=None):
        return [tuple(map(plain, row))
                for row in self.keyspace.session.execute(statement, parameters)]

    def tables(self):
        return [name for name, in self.sql(
            "SELECT table_name FROM system_schema.tables WHERE keyspace_name = %s",
            [self.keyspace.name])]


def database(request, tmp_path_factory):
    host, session = shared_node(request.config, tmp_path_factory)
    yield Cassandra(Keyspace(session, host))
