"""Run a SQL answer on a copy of the problem's database, and hold it against the problem's reference statements.

The setup runs once. Each copy is a fork, which unlike a backup keeps pragmas, temporary tables and attached databases.
"""

from jurybox.produce.sandbox.inside.canonical import array, canonical, quoted
from jurybox.produce.sandbox.inside.driver import Channel, compiled, error_json, forked
from jurybox.produce.sandbox.inside.sql_schema import contents_of, schema_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from typing import Any, Optional

    from jurybox.produce.sandbox.inside.sql_schema import Rows

    State = Optional[tuple[dict[str, Rows], set[str]]]  # noqa: UP045
    """Contents and schema. None while they are as the setup left them, which saves reading a large database."""
    Effect = tuple[Rows, State, bool, list[str]]
    """Of an answer: its rows, the state that it left, whether the assertions held, and what the probes gave."""
else:
    import _sqlite3 as sqlite3  # The package around it only adds imports for dates.

_LONGEST_ROWS = 20_000
_TOLERANCE = 1e-9
_NEAR_ZERO = 1e-12
_STAND_INS = (
    ("does nothing", ""),
    ("returns no rows", "SELECT NULL WHERE 0"),
    ("is SELECT 'qzx wrong'", "SELECT 'qzx wrong'"),
    ("is SELECT 73409", "SELECT 73409"),
)


def run(job: "dict[str, Any]", channel: Channel) -> None:
    """Grade the job's code or, in a trial, which has none, the stand-ins."""
    try:
        database = _Database(job)
    except sqlite3.Error as error:
        channel.send("fault", error_json(error))
        return
    is_trial = "code" not in job
    effects = []
    for script in [script for _, script in _STAND_INS] if is_trial else [job["code"]]:
        ended = forked(lambda script=script: database.answer(script), job["timeout"])  # type: ignore[misc]
        if ended.error:
            channel.send("crash", ended.error)
            return
        effects.append(ended.value or ended.exit_likewise())
    verdicts = [holds for _, _, holds, _ in effects]
    for reference in job["references"]:
        # A reference that the trial saw finish gets time to spare, so that its slowness never fails an answer.
        seconds = job["timeout"] * (1 if is_trial else 2)
        ended = forked(lambda reference=reference: database.judge(reference, effects), seconds)  # type: ignore[misc]
        if ended.error:
            channel.send("fault", ended.error)
            return
        verdicts = list(map(min, verdicts, ended.value or ended.exit_likewise()))
    if is_trial:
        if any(verdicts):
            channel.send("stand_in", quoted(_STAND_INS[verdicts.index(True)][0]))
        channel.send("nothing")
        return
    if job["references"] or job["assertions"]:
        channel.send("passed", "true" if verdicts[0] else "false")
    channel.send("result", _result(effects[0], database, job["ordered"]))


class _Database:
    """As the setup left it. `answer` and `judge` change it, so they are called in a copy."""

    def __init__(self, job: "dict[str, Any]") -> None:
        self._job = job
        self._connection = sqlite3.connect(":memory:", isolation_level=None)
        self._connection.execute("PRAGMA foreign_keys = OFF")  # SQLite's default, which some builds change.
        if job["seed"]:
            _seed(self._connection)
        if job["now"]:
            _stop_clock(self._connection, job["now"])
        self._connection.executescript(job["setup"])
        self._version_after_setup = self._version()

    def _version(self) -> "tuple[int, int]":
        return self._connection.total_changes, self._connection.execute("PRAGMA schema_version").fetchone()[0]

    def state(self) -> "tuple[dict[str, Rows], set[str]]":
        return contents_of(self._connection), schema_of(self._connection)

    def _apply(self, script: str) -> "tuple[Rows, State]":
        rows = _execute(self._connection, script)
        return rows, None if self._version() == self._version_after_setup else self.state()

    def answer(self, script: str) -> "Effect":
        rows, state = self._apply(script)
        holds = all(_holds(test, rows, self._connection) for test in self._job["assertions"])
        return rows, state, holds, [_probe(self._connection, *probe) for probe in self._job["probes"]]

    def judge(self, reference: "dict[str, Any]", effects: "list[Effect]") -> "list[bool]":
        """Whether each answer did what the reference does."""
        before = self.state() if reference["writes"] or any(state for _, state, _, _ in effects) else None
        wanted_rows, wanted_state = self._apply(reference["script"])
        return [
            (wanted_rows is None or self._returns(rows, wanted_rows, reference["ordering"]))
            and _same_state(state or before, wanted_state or before)
            for rows, state, _, _ in effects
        ]

    def _returns(self, rows: "Rows", wanted: "list[Any]", ordering: "tuple[str, str] | None") -> bool:
        if rows is None or len(rows) != len(wanted) or (rows and len(rows[0]) != len(wanted[0])):
            return False
        if ordering is None:
            return _among(rows, wanted)
        if all(map(_alike, rows, wanted)):
            return True
        try:
            ties, offset = _ties(self._connection, *ordering, len(wanted[0]))
        except sqlite3.Error:
            return False
        # Ties that the reference itself does not fit, as under ORDER BY random(), are none.
        return _fits(wanted, ties, offset) and _fits(rows, ties, offset)


def _seed(connection: "sqlite3.Connection") -> None:
    """Every copy draws the same numbers, so a random default does not set an answer apart from the reference."""
    bits = __import__("_random").Random(0).getrandbits

    def blob(size: "Any") -> bytes:
        size = max(int(size or 0), 1)
        return bytes(bits(8 * size).to_bytes(size, "big"))

    connection.create_function("random", 0, lambda: bits(64) - 2**63)
    connection.create_function("randomblob", 1, blob)


def _stop_clock(connection: "sqlite3.Connection", now: str) -> None:
    """Every copy reads the same time. The functions themselves are left to a second connection."""
    plain = sqlite3.connect(":memory:")

    def stopped(name: str) -> "Any":
        def function(*arguments: "Any") -> "Any":
            values = [now if isinstance(value, str) and value.lower() == "now" else value for value in arguments]
            values += [now] if len(values) == (name == "strftime") else []
            return plain.execute(f"SELECT {name}({','.join('?' * len(values))})", values).fetchone()[0]

        return function

    for name in ("date", "time", "datetime", "julianday", "unixepoch", "strftime", "timediff"):
        connection.create_function(name, -1, stopped(name), deterministic=True)
    for keyword, name in (("current_date", "date"), ("current_time", "time"), ("current_timestamp", "datetime")):
        connection.create_function(keyword, 0, stopped(name))


def _execute(database: "sqlite3.Connection", script: str) -> "Rows":
    """The rows of the last statement that gives any columns."""
    rows, statement = None, ""
    parts = script.split(";")
    for number, part in enumerate(parts, 1):
        statement += part + ";"
        if number == len(parts) or sqlite3.complete_statement(statement):
            cursor = database.execute(statement[:-1])
            if cursor.description is not None:
                rows = cursor.fetchall()
            statement = ""
    return rows


def _ties(database: "sqlite3.Connection", query: str, offset: str, width: int) -> "tuple[list[list[Any]], int]":
    """The rows of a query that ends in its ORDER BY, in groups that may come in any order; and how many it skips.

    The query runs with its ties broken one way and then the other. A group ends where both have given the same rows.
    """
    rising, falling = (
        database.execute(query + "".join(f", {place + 1} COLLATE BINARY {way}" for place in range(width))).fetchall()
        for way in ("ASC", "DESC")
    )
    groups, start = [], 0
    balance: dict[Any, int] = {}
    for end, pair in enumerate(zip(rising, falling), 1):  # noqa: B905 - Python 3.9
        for row, step in zip(pair, (1, -1)):  # noqa: B905
            balance[row] = balance.get(row, 0) + step
            if not balance[row]:
                del balance[row]
        if not balance:
            groups.append(rising[start:end])
            start = end
    return groups, max(database.execute(f"SELECT CAST(({offset}) AS INTEGER)").fetchone()[0], 0)


def _fits(rows: "list[Any]", groups: "list[list[Any]]", offset: int) -> bool:
    """Whether each row comes from the group at its place. A LIMIT may cut a group anywhere."""
    start = -offset
    for group in groups:
        if not _among(rows[max(start, 0) : max(start + len(group), 0)], group):
            return False
        start += len(group)
        if start >= len(rows):
            return True
    return False


def _same_state(state: "State", wanted: "State") -> bool:
    if state is None or wanted is None:
        return state is wanted
    return state[1] == wanted[1] and all(_same_table(state[0][name], rows) for name, rows in wanted[0].items())


def _same_table(rows: "Rows", wanted: "Rows") -> bool:
    if rows is None or wanted is None:
        return rows is wanted
    return len(rows) == len(wanted) and _among(rows, wanted)


def _among(rows: "list[Any]", pool: "list[Any]") -> bool:
    """Whether each row has one of its own in the pool."""
    if rows == pool:
        return True
    remaining = iter(_sorted(pool))
    return all(any(_alike(row, other) for other in remaining) for row in _sorted(rows))


def _sorted(rows: "list[tuple[Any, ...]]") -> "list[tuple[Any, ...]]":
    """In SQLite's order of types. Floats are rounded first, so that noise cannot swap two rows."""
    ranks = {type(None): 0, int: 1, float: 1, str: 2, bytes: 3}

    def key(cell: "Any") -> "tuple[int, Any]":
        if type(cell) is float and cell % 1:
            return 1, float(f"{cell:.9g}") if abs(cell) > _NEAR_ZERO else 0
        return ranks[type(cell)], cell

    return sorted(rows, key=lambda row: list(map(key, row)))


def _alike(row: "tuple[Any, ...]", other: "tuple[Any, ...]") -> bool:
    return row == other or (len(row) == len(other) and all(map(_close, row, other)))


def _close(one: "Any", other: "Any") -> bool:
    if {type(one), type(other)} in ({float}, {int, float}):
        return bool(one == other or abs(one - other) <= max(_TOLERANCE * min(abs(one), abs(other)), _NEAR_ZERO))
    return bool(one == other)


def _result(effect: "Effect", database: _Database, ordered: bool) -> str:
    rows, state, _, probes = effect
    parts = [] if rows is None else [_row_fields(rows, ordered)]
    if state is not None:
        (before, old_schema), (after, schema) = database.state(), state
        if changed := sorted(name for name in {*before, *after} if before.get(name) != after.get(name)):
            tables = [f"{quoted(name)}:{_row_set(after.get(name), False)}" for name in changed]
            parts.append('"tables":{' + ",".join(tables) + "}")
        if schema != old_schema:
            change = {"added": sorted(schema - old_schema), "removed": sorted(old_schema - schema)}
            parts.append('"schema":' + canonical(change, _LONGEST_ROWS))
    if probes:
        parts.append('"probes":' + array(probes))
    return "{" + ",".join(parts) + "}"


def _holds(test: "Any", rows: "Rows", database: "sqlite3.Connection") -> bool:
    try:
        exec(compiled(test), {"rows": rows, "query": lambda script: _execute(database, script)})
    except Exception:
        return False
    return True


def _row_fields(rows: "list[tuple[Any, ...]]", ordered: bool) -> str:
    listed = [list(row) for row in (rows if ordered else _sorted(rows))]
    return f'"rows":{canonical(listed, _LONGEST_ROWS)},"ordered":{"true" if ordered else "false"}'


def _row_set(rows: "Rows", ordered: bool) -> str:
    return "null" if rows is None else "{" + _row_fields(rows, ordered) + "}"


def _probe(database: "sqlite3.Connection", probe: str, ordered: bool) -> str:
    try:
        return _row_set(_execute(database, probe), ordered)
    except sqlite3.Error as error:
        return '{"$raised":' + quoted(type(error).__name__) + "}"
