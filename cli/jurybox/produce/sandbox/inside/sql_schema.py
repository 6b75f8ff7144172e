"""What a database holds, in a form that is the same however its statements were spelled."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from typing import Any, Optional

    Rows = Optional[list[tuple[Any, ...]]]  # noqa: UP045
else:
    import _sqlite3 as sqlite3

_OBJECTS = "SELECT type, name, tbl_name, sql FROM main.sqlite_master WHERE substr(name, 1, 7) != 'sqlite_'"
_TOKEN = r"""(?s)--[^\n]*|/\*.*?\*/|('(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|[\w.]+|[<>=!|]+|\S)"""
_SPELLINGS = {"==": "=", "<>": "!=", "true": "1", "false": "0"}
_AFFINITIES = (
    *(("int", "integer"), ("char", "text"), ("clob", "text"), ("text", "text")),
    *(("blob", "blob"), ("real", "real"), ("floa", "real"), ("doub", "real")),
)
"""SQLite's own rule: the first of these that a declared type contains."""


def contents_of(database: "sqlite3.Connection") -> "dict[str, Rows]":
    """The rows of each table and view, by name. None for a view that cannot be read."""
    contents: dict[str, Rows] = {}
    for kind, name, _, _ in database.execute(_OBJECTS).fetchall():
        if kind in ("table", "view"):
            try:
                contents[name.lower()] = database.execute(f"SELECT * FROM main.{_quoted(name)}").fetchall()
            except sqlite3.OperationalError:  # A view of something that is not there.
                contents[name.lower()] = None
    return contents


def schema_of(database: "sqlite3.Connection") -> "set[str]":
    """The schema as a line for each fact. Indexes and triggers go by what they do: a task seldom gives their names."""
    facts: set[str] = set()
    for kind, name, table, sql in database.execute(_OBJECTS).fetchall():
        if kind == "table":
            facts.update(f"table {name.lower()}: {fact}" for fact in _table(database, name, sql))
        elif kind == "view":
            facts.add(f"view {name.lower()}")
        elif kind == "trigger":
            words = _words(sql)
            start = next(at for at, word in enumerate(words) if word in ("after", "delete", "insert", "update"))
            action = " ".join(words[start:]).replace(" for each row", "")
            facts.add(f"table {table.lower()}: trigger {'' if words[start] == 'after' else 'before '}{action}")
    return facts


def _table(database: "sqlite3.Connection", table: str, sql: str) -> "list[str]":
    columns = _pragma(database, "table_xinfo", table)
    facts = []
    for place, name, declared, not_null, default, _, _ in columns:
        affinity = next((kind for part, kind in _AFFINITIES if part in declared.lower()), "numeric")
        fact = f"column {place + 1} {name.lower()} {affinity if declared else 'blob'}"
        fact += " not null" if not_null and _key(columns) != [name.lower()] else ""
        facts.append(fact if default is None or default.lower() == "null" else f"{fact} default {_plain(default)}")
    if _key(columns):
        facts.append(f"primary key ({', '.join(_key(columns))})")
    links = _pragma(database, "foreign_key_list", table)
    for number in {link[0] for link in links}:
        parts = [link for link in links if link[0] == number]
        _, _, parent, _, to, on_update, on_delete, _ = parts[0]
        targets = [part[4] for part in parts] if to else _key(_pragma(database, "table_xinfo", parent))
        facts.append(
            f"foreign key ({', '.join(part[3] for part in parts)}) references {parent} ({', '.join(targets)}) "
            f"on update {on_update} on delete {on_delete}".lower()
        )
    for _, name, unique, origin, partial in _pragma(database, "index_list", table):
        if origin != "pk":
            facts.append(("unique " if unique else "index ") + _index(database, name, partial))
    if any(word in sql.lower() for word in ("check", "collate")) or any(column[6] for column in columns):
        facts += _clauses(_words(sql))
    return facts


def _key(columns: "list[Any]") -> "list[str]":
    return [name.lower() for place, name in sorted((column[5], column[1]) for column in columns) if place]


def _index(database: "sqlite3.Connection", name: str, partial: bool) -> str:
    keys = [key for key in _pragma(database, "index_xinfo", name) if key[5]]
    if partial or any(key[2] is None for key in keys):
        words = _words(database.execute("SELECT sql FROM main.sqlite_master WHERE name = ?", [name]).fetchone()[0])
        return " ".join(word for word in words[words.index("(") :] if word != "asc")
    described = (f"{column}{' desc' * falling} {collation}".lower() for _, _, column, falling, collation, _ in keys)
    return "(" + ", ".join(key.removesuffix(" binary") for key in described) + ")"


def _clauses(words: "list[str]") -> "list[str]":
    """Checks, collations and generated columns, which no pragma shows."""
    clauses, depth, column = [], 0, ""
    for at, word in enumerate(words[:-1]):
        depth += (word == "(") - (word == ")")
        if depth == 1 and word in ("(", ","):
            column = words[at + 1]
        elif depth == 1 and word == "collate" and words[at + 1] != "binary":
            clauses.append(f"{column} collate {words[at + 1]}")
        elif depth == 1 and word in ("check", "as") and words[at + 1] == "(":
            end, inner = at + 2, 1
            while inner:
                inner += (words[end] == "(") - (words[end] == ")")
                end += 1
            clauses.append(" ".join(words[at:end] if word == "check" else [column, *words[at:end]]))
    return clauses


def _plain(default: str) -> str:
    return default if default.isdigit() else " ".join(_words(default)).removesuffix(".0")


def _words(sql: str) -> "list[str]":
    """The tokens, without comments, and with names unquoted and in lower case."""
    import re

    words = [token if token[0] == "'" else token.strip('"`[]').lower() for token in re.findall(_TOKEN, sql) if token]
    return [_SPELLINGS.get(word, word) for word in words]


def _pragma(database: "sqlite3.Connection", pragma: str, name: str) -> "list[Any]":
    return database.execute(f"PRAGMA main.{pragma}({_quoted(name)})").fetchall()


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
