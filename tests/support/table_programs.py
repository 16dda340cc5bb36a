"""Generated programs for the table model. A step is a statement, with DATABASE for the name of its database, or a
tablet: (table, columns, rows), as tables.tablet() takes them."""

import datetime
import random

from tables import column, quoted

WEEK = 7 * 86_400_000
TAGS = ["a", "b", "B", "", "a.b", "x=`y`", "it's", 'say "x"', "?", "null", "Ünï 文", None]
VALUES = {
    "BOOLEAN": [True, False],
    "INT32": [0, -7, 2**31 - 1, -(2**31)],
    "INT64": [1, 2**53 + 1, -(2**62)],
    "FLOAT": [0.5, -1.25, 1e10],
    "DOUBLE": [0.1, -2.5, 1e300, 3.0],
    "TEXT": ["", "null", "'q'", 'a, "b"\\n\nc', "007"],
    "STRING": ["s", "1e3", "true", "文"],
    "TIMESTAMP": [0, 1709596800000],
    "DATE": [datetime.date(2024, 2, 29), datetime.date(1999, 12, 31)],
    "BLOB": [b"", b"\0\xff", b"0x"],
}
TABLES = [
    "Pumps",
    "valves",
    "select",
    "温度",
]  # after a DELETE, IoTDB cannot read a table whose name is not a legal path
ODD_NAMES = ["Rpm", "a.b", 'say "x"', "select", "1", "Été", "x=y"]


def literal(value):
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    return "'" + str(value).replace("'", "''") + "'" if isinstance(value, str | datetime.date) else repr(value)


class Generator:
    """Keeps the columns of each table, so that most steps are valid."""

    def __init__(self, seed):
        self.random, self.tables, self.declared, self.count = random.Random(seed), {}, set(), 0

    def new_column(self, kinds=("TAG", "ATTRIBUTE", *VALUES)):
        self.count += 1
        name = self.random.choice(ODD_NAMES) if self.random.random() < 0.3 else "c"
        return f"{name}{self.count} {self.random.choice(kinds)}"

    def new_columns(self):
        columns = [self.new_column(["TAG"]) for _ in range(self.random.randint(0, 3))]
        columns += [self.new_column(list(VALUES))] + [self.new_column() for _ in range(self.random.randint(0, 6))]
        self.random.shuffle(columns)
        return columns

    def of_category(self, table, category):
        return [one for one in self.tables[table] if column(one)[2] == category]

    def some_columns(self, table):
        columns = {one for one in self.tables[table] if self.random.random() < 0.8}
        columns = sorted(columns | {self.random.choice(self.of_category(table, "FIELD"))})
        self.random.shuffle(columns)
        return columns

    def time(self):
        return self.random.randrange(40) + self.random.choice([0, 0, WEEK, 3 * WEEK])

    def value(self, text):
        _, kind, category = column(text)
        if category != "FIELD":
            return self.random.choice(TAGS[:2] if self.random.random() < 0.5 else TAGS)
        return None if self.random.random() < 0.2 else self.random.choice(VALUES[kind])

    def rows(self, columns, count):
        """Sorted by time, as every client sends them. Half of the time they are all of one device."""
        times = sorted({self.time() for _ in range(count)})
        first = [self.value(one) for one in columns]
        same = [self.random.random() < 0.5] * len(columns)
        same = [kept and column(one)[2] != "FIELD" for kept, one in zip(same, columns, strict=True)]
        return [[time, *(first[i] if same[i] else self.value(one) for i, one in enumerate(columns))] for time in times]

    def name(self, table):
        return self.random.choice(["", "DATABASE."]) + quoted(self.random.choice([table, table.upper()]))

    def definition(self, text):
        name, kind, category = column(text)
        return f"{quoted(name)} {kind} {category}" + self.random.choice(["", " COMMENT 'it''s'"])

    def create(self, table):
        self.tables[table] = self.new_columns()
        if self.random.random() < 0.4:
            return (table, list(self.tables[table]), self.rows(self.tables[table], 5))
        self.declared.add(table)
        ending = self.random.choice(["", " COMMENT 'a, (b)'", " WITH (ttl='INF')", " WITH (TTL = 9000000000000)"])
        return f"CREATE TABLE {self.name(table)} ({', '.join(map(self.definition, self.tables[table]))}){ending}"

    def tablet(self, table):
        columns = self.some_columns(table)
        if self.random.random() < 0.2:
            columns.append(self.new_column())
            self.tables[table].append(columns[-1])
        return (table, columns, self.rows(columns, self.random.choice([1, 3, 12, 100])))

    def insert(self, table):
        positional = table in self.declared and self.random.random() < 0.3
        columns = self.tables[table] if positional else self.some_columns(table)
        rows = self.rows(columns, self.random.choice([1, 2, 9]))
        self.random.shuffle(rows)
        numbers = [i for i, one in enumerate(columns) if column(one)[1] in ("INT32", "DOUBLE")]
        if numbers and self.random.random() < 0.2:  # a cell that is left out; what is left of its row has a value
            for row in rows:
                row[1:] = [
                    VALUES[column(one)[1]][0] if column(one)[2] == "FIELD" else cell
                    for one, cell in zip(columns, row[1:], strict=True)
                ]
            if sum(column(one)[2] == "FIELD" for one in columns) > 1:
                rows[0][1 + numbers[0]] = "no number"
        heading = "" if positional else "(time, " + ", ".join(quoted(column(one)[0]) for one in columns) + ")"
        values = ", ".join("(" + ", ".join(map(literal, row)) + ")" for row in rows)
        return f"INSERT INTO {self.name(table)}{heading} VALUES {values}"

    def comparison(self, table):
        tags = self.of_category(table, "TAG")
        if not tags or self.random.random() < 0.4:
            start = self.time()
            return self.random.choice(
                [f"time = {start}", f"time>={start} AND time<{start + 9}", "time < 1970-01-01T01:00:00.005"]
            )
        tag, value = quoted(column(self.random.choice(tags))[0]), self.random.choice(TAGS)
        return f"{tag} IS NULL" if value is None else f"{tag} = {literal(value)}"

    def delete(self, table):
        condition = " OR ".join(self.comparison(table) for _ in range(self.random.randint(1, 3)))
        return f"DELETE FROM {self.name(table)} WHERE " + self.random.choice(
            [condition, f"({condition}) AND time <= {9 * WEEK}"]
        )

    def alter(self, table):
        choice, fields = self.random.random(), self.of_category(table, "FIELD")
        if choice < 0.4:
            self.tables[table].append(self.new_column())
            return f"ALTER TABLE {self.name(table)} ADD COLUMN {self.definition(self.tables[table][-1])}"
        if choice < 0.6 and len(fields) > 1:
            self.tables[table].remove(fields[0])
            return f"ALTER TABLE {self.name(table)} DROP COLUMN {quoted(column(fields[0])[0])}"
        return self.random.choice(
            [
                f"ALTER TABLE {self.name(table)} SET PROPERTIES ttl = 8000000000000",
                f"COMMENT ON TABLE {self.name(table)} IS 'step {self.count}'",
                f"COMMENT ON COLUMN {self.name(table)}.{quoted(column(fields[0])[0])} IS 'x'",
                "ALTER DATABASE DATABASE SET PROPERTIES ttl = 'INF'",
            ]
        )

    def drop(self, table):
        del self.tables[table]
        self.declared.discard(table)
        return f"DROP TABLE {self.name(table)}"

    def mistake(self, table):
        field = self.random.choice(self.of_category(table, "FIELD"))
        return self.random.choice(
            [
                f"CREATE TABLE {self.name(table)} (x INT32)",
                f"ALTER TABLE {self.name(table)} ADD COLUMN {self.definition(field)}",
                f"INSERT INTO {self.name(table)}(time, nothing) VALUES (1, 1)",
                "INSERT INTO nowhere(time, x) VALUES (1, 1)",
                f"DELETE FROM {self.name(table)} WHERE {quoted(column(field)[0])} = 'a'",
                "CREATE TABLE wrong (id INT32 TAG)",
                "CREATE DATABASE DATABASE",
            ]
        )

    def step(self):
        table = self.random.choice(TABLES)
        if table not in self.tables:
            return self.create(table)
        kinds = {self.tablet: 40, self.insert: 30, self.delete: 10, self.alter: 10, self.mistake: 6, self.drop: 2}
        return self.random.choices(list(kinds), list(kinds.values()))[0](table)


def generate(seed, steps):
    generator = Generator(seed)
    return ["CREATE DATABASE DATABASE", "USE DATABASE", *(generator.step() for _ in range(steps))]


def for_database(statement, database):
    """The word after CREATE or ALTER is the keyword."""
    return statement.replace("DATABASE DATABASE", "database DATABASE").replace("DATABASE", database)
