"""What test_stores.py needs of a store.

Each module beside this one has `def database(request, tmp_path_factory)`, a generator that yields
an empty Database for one test. Its tests run in the xdist group that has the module's name.
"""

MODES = ("insert", "ignore", "upsert", "update", "delete")


class Database:
    """Reads and writes with the database's own client. The defaults suit SQL."""

    args = ()  # Those that point davit here, without -t.
    # The store's name for each type in test_stores.VALUES that it has.
    types = {}
    # For each type, the texts in test_stores.VALUES that it cannot hold, and so must reject.
    beyond = {}
    # For each type, those of its impossible texts that it does hold.
    also_holds = {}
    modes = MODES
    has_transactions = True  # store.transactionSize, schema.replace, schema.replaceWhere
    has_foreign_keys = True
    has_defaults = True
    has_keyless_tables = True
    insert_refuses_duplicates = True
    delete_finds_rows = True  # So that a key that is not there counts as skipped.
    awkward_table = 'Odd "t" `x`; --\'é\\'
    awkward_columns = ("select", "Mixed Case", 'q"u`o\'te', "50% $1 ?\\", "naïve 表")
    kill_rows = 60_000
    quote = '"'
    parameter = "%s"

    def sql(self, statement, parameters=None):
        """Runs and commits one statement, and returns its rows as tuples."""
        raise NotImplementedError

    def name(self, name):
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def names(self, names):
        return ", ".join(map(self.name, names))

    def create(self, table, columns, key=(), defaults=None, references=None):
        """`columns` maps names to keys of `types`, and `defaults` to integers. `references` maps
        them to tables whose key is `id`."""
        parts = [f"{self.name(name)} {self.types[kind]}"
                 + (f" DEFAULT {defaults[name]}" if name in (defaults or {}) else "")
                 for name, kind in columns.items()]
        parts += [f"PRIMARY KEY ({self.names(key)})"] if key else []
        parts += [f"FOREIGN KEY ({self.name(name)}) REFERENCES {self.name(parent)} (id)"
                  for name, parent in (references or {}).items()]
        self.sql(f"CREATE TABLE {self.name(table)} ({', '.join(parts)})")

    def options(self, table):
        """The arguments that point davit at a table that `create` made."""
        return [*self.args, "-t", table]

    def insert(self, table, columns, rows):
        for row in rows:
            self.sql(f"INSERT INTO {self.name(table)} ({self.names(columns)}) "
                     f"VALUES ({', '.join([self.parameter] * len(row))})", row)

    def select(self, table, columns):
        """Tuples in any order, with None for a null or missing value."""
        return self.sql(f"SELECT {self.names(columns)} FROM {self.name(table)}")

    def tables(self):
        raise NotImplementedError

    def stored(self, kind, text, value):
        """What `select` gives for one of test_stores.VALUES."""
        return value
