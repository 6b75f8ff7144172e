import itertools
import random

import pytest

from jurybox.errors import JuryboxError
from jurybox.produce.sandbox.programs import Executor
from jurybox.settings.produce import ExecuteSettings
from support.sandboxes import bubblewrap, outcome, problem_of  # noqa: F401

pytestmark = pytest.mark.usefixtures("bubblewrap")

SETUP = "CREATE TABLE t(name, n); INSERT INTO t VALUES ('b', 1), ('a;', 2), (NULL, 0.1);"


def sql(reply, **problem):
    return outcome(reply, **{"language": "sql", "setup": SETUP, "entry_point": None} | problem)


def test_rows_are_ordered_only_when_the_query_orders_them():
    assert sql("SELECT name FROM t").result == {"rows": [[None], ["a;"], ["b"]], "ordered": False}
    assert sql("SELECT name FROM t ORDER BY n DESC;").result == {"rows": [["a;"], ["b"], [None]], "ordered": True}


@pytest.mark.parametrize(
    ("reply", "test", "passed"),
    [
        ("```sql\nSELECT name AS x FROM t ORDER BY n; -- done\n```", "SELECT name FROM t", True),
        ("SELECT name FROM t", "SELECT name FROM t ORDER BY n", False),
        ("SELECT 1 UNION ALL SELECT 1", "SELECT 1", False),
        ("SELECT 0.1 + 0.2, 2.0", "SELECT 0.3, 2", True),
        ("SELECT 0.3001", "SELECT 0.3", False),
        ("SELECT 1, 2", "SELECT 1", False),
        ("SELECT n FROM t WHERE name = 'a;'", "assert rows == [(2,)]", True),
        ("SELECT n FROM t", "assert rows == [(2,)]", False),
        ("DELETE FROM t; SELECT count(*) FROM t", "SELECT 0", False),
        ("UPDATE t SET n = n + n", "UPDATE t SET n = 2 * n", True),
        ("UPDATE t SET n = n", "UPDATE t SET n = 2 * n", False),
        ("DELETE FROM t WHERE n = 1", "assert query('SELECT count(*) FROM t') == [(2,)]", True),
        ("-- nothing", "SELECT name FROM t WHERE 0", False),
    ],
)
def test_verdicts(reply, test, passed):
    assert sql(reply, tests=[test]).passed is passed


def test_a_change_is_recorded_with_the_probes_after_it():
    assert sql("DELETE FROM t WHERE n != 1", probes=["SELECT count(*) FROM t", "SELECT absent"]).result == {
        "tables": {"t": {"rows": [["b", 1]], "ordered": False}},
        "probes": [{"rows": [[1]], "ordered": False}, {"$raised": "OperationalError"}],
    }


def test_a_bad_query_crashes_but_a_bad_reference_is_an_error():
    found = sql("SELECT absent FROM t", tests=["SELECT 1"])
    assert (found.passed, found.crash) == (False, "OperationalError: no such column: absent")
    with pytest.raises(JuryboxError, match="no such column: absent"):
        sql("SELECT 1", tests=["SELECT absent FROM t"])


def test_a_long_query_meets_the_time_limit():
    query = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c LIMIT 50000000) SELECT max(x) FROM c"
    assert sql(query, settings={"timeout": 0.15}).crash == "time limit"


SCORES = """CREATE TABLE t(name TEXT, pts INT);
INSERT INTO t VALUES ('ann', 5), ('bo', 5), ('cy', 3), ('di', 1), ('ed', 1); CREATE INDEX old ON t(pts);"""


def listing(names):
    return "VALUES " + ", ".join(f"('{name}')" for name in names.split())


@pytest.mark.parametrize(
    ("ending", "right", "wrong"),
    [
        ("pts DESC", ["bo ann cy ed di", "ann bo cy di ed"], ["ann cy bo di ed", "ann ann cy di ed", "ann bo cy di"]),
        ("pts DESC, name", ["ann bo cy di ed"], ["bo ann cy di ed"]),
        ("pts DESC LIMIT 1; -- the best", ["ann", "bo"], ["cy", "ann bo"]),
        ("pts DESC LIMIT 3 OFFSET 1", ["ann cy ed", "bo cy di"], ["ann bo cy", "cy di ed"]),
        ("pts DESC /* limit; */ limit (1), 3", ["ann cy ed"], ["ann bo cy"]),
        ("max(pts, 3), 'limit;'", ["ed cy di bo ann"], ["ed cy bo di ann"]),
    ],
)
def test_tied_rows_may_come_in_any_order(ending, right, wrong):
    test = f"SELECT name FROM (SELECT * FROM t ORDER BY name LIMIT 9) ORDER BY {ending}"
    passed = [sql(listing(names), setup=SCORES, tests=[test]).passed for names in right + wrong]
    assert passed == [True] * len(right) + [False] * len(wrong)


def test_ties_agree_with_sorting_in_python():
    rng = random.Random(0)
    for _ in range(25):
        rows = [(rng.choice("aAbc"), rng.randrange(3)) for _ in range(6)]
        offset, count = rng.randrange(3), rng.randint(1, 3)
        setup = f"CREATE TABLE t(name COLLATE NOCASE, n); INSERT INTO t VALUES {str(rows)[1:-1]};"
        allowed = {
            tuple(name for name, _ in sorted(order, key=lambda row: row[1])[offset : offset + count])
            for order in itertools.permutations(rows)
        }
        test = f"SELECT name FROM t ORDER BY n LIMIT {count} OFFSET {offset}"
        for names in (rng.choice(sorted(allowed)), tuple(name for name, _ in rng.sample(rows, count))):
            assert sql(listing(" ".join(names)), setup=setup, tests=[test]).passed is (names in allowed)


@pytest.mark.parametrize(
    ("test", "right", "wrong"),
    [
        ("DROP TABLE t", "drop table if exists T", ["SELECT 1", "DELETE FROM t"]),
        ("DROP INDEX old", "DROP INDEX main.old", ["SELECT 1"]),
        ("ALTER TABLE t RENAME TO u", "ALTER TABLE t RENAME TO [U]", ["CREATE TABLE u AS SELECT * FROM t"]),
        ("ALTER TABLE t RENAME pts TO n", "ALTER TABLE t RENAME COLUMN pts TO n", ["ALTER TABLE t RENAME pts TO m"]),
        (
            "CREATE INDEX i ON t(name)",
            'CREATE INDEX by_name ON t ("name" ASC)',
            ["SELECT 1", "CREATE UNIQUE INDEX i ON t(name)", "CREATE INDEX i ON t(name) WHERE pts > 1"],
        ),
        (
            "CREATE INDEX i ON t(lower(name))",
            "CREATE INDEX j ON t( LOWER(name) )",
            ["CREATE INDEX i ON t(upper(name))"],
        ),
        (
            "CREATE TABLE u(a INTEGER PRIMARY KEY, b TEXT NOT NULL DEFAULT 'x')",
            "create table u(a int not null, b varchar(9) default ('x') not null, primary key (a))",
            [
                "CREATE TABLE u(a INTEGER, b TEXT NOT NULL DEFAULT 'x')",
                "CREATE TABLE u(a INTEGER PRIMARY KEY, b TEXT DEFAULT 'x')",
                "CREATE TABLE u(a INTEGER PRIMARY KEY, b TEXT NOT NULL DEFAULT 'X')",
                "CREATE TABLE u(a INTEGER PRIMARY KEY, b REAL NOT NULL DEFAULT 'x')",
                "CREATE TABLE u(b TEXT NOT NULL DEFAULT 'x', a INTEGER PRIMARY KEY)",
            ],
        ),
        (
            "CREATE TABLE u(a CHECK (a <> 0) UNIQUE)",
            "CREATE TABLE u(a, CONSTRAINT c CHECK(a!=0)); CREATE UNIQUE INDEX i ON u(a)",
            ["CREATE TABLE u(a UNIQUE)", "CREATE TABLE u(a CHECK (a <> 1) UNIQUE)", "CREATE TABLE u(a CHECK (a <> 0))"],
        ),
        (
            "CREATE TABLE u(a PRIMARY KEY, b REFERENCES u ON DELETE CASCADE)",
            "CREATE TABLE u(a PRIMARY KEY, b, FOREIGN KEY (b) REFERENCES u(a) ON DELETE CASCADE)",
            ["CREATE TABLE u(a PRIMARY KEY, b)", "CREATE TABLE u(a PRIMARY KEY, b REFERENCES u)"],
        ),
        (
            "CREATE VIEW v AS SELECT name FROM t WHERE pts > 3",
            "CREATE VIEW v AS SELECT name FROM t WHERE pts = 5",
            ["CREATE VIEW v AS SELECT name FROM t", "CREATE TABLE v AS SELECT name FROM t WHERE pts > 3"],
        ),
        (
            "CREATE TRIGGER g AFTER INSERT ON t BEGIN DELETE FROM t; END",
            "create trigger h after insert on t for each row begin delete from t; end;",
            ["SELECT 1", "CREATE TRIGGER g BEFORE INSERT ON t BEGIN DELETE FROM t; END"],
        ),
        (
            "SELECT count(*) FROM t",
            "CREATE TEMP TABLE s AS SELECT * FROM t; SELECT count(*) FROM s",
            ["DROP INDEX old; SELECT 5", "CREATE TABLE s(a); SELECT 5"],
        ),
        ("SELECT name, pts FROM t", "SELECT name AS pts, pts AS name FROM t", ["SELECT pts, name FROM t"]),
        ("VALUES (0.0, 1), (0, 2)", "VALUES (0.1 + 0.2 - 0.3, 1), (0.3 - 0.2 - 0.1, 2)", ["VALUES (1e-10, 1), (0, 2)"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_schemas_and_columns_are_compared(test, right, wrong):
    outcomes = [sql(reply, setup=SCORES, tests=[test]) for reply in (right, *wrong)]
    assert [(found.passed, found.crash) for found in outcomes] == [(True, None)] + [(False, None)] * len(wrong)


def test_a_change_of_schema_is_part_of_the_result():
    assert sql("DROP INDEX old; CREATE INDEX i ON t(name DESC)", setup=SCORES).result == {
        "schema": {"added": ["table t: index (name desc)"], "removed": ["table t: index (pts)"]}
    }


@pytest.mark.parametrize("default", ["random()", "hex(randomblob(4))", "strftime('%f', 'now')", "current_timestamp"])
def test_chance_and_the_clock_do_not_set_an_answer_apart(default):
    setup = f"CREATE TABLE p(id DEFAULT ({default}), n); INSERT INTO p(n) VALUES (1), (2);"
    problem = problem_of(language="sql", setup=setup, tests=["INSERT INTO p(n) VALUES (3); SELECT * FROM p"])
    executor = Executor(ExecuteSettings(), now="2001-02-03 04:05:06")
    first, second, wrong = (executor.run(problem, f"INSERT INTO p(n) SELECT {n}; SELECT * FROM p") for n in (3, 3, 4))
    assert (first.passed, first, wrong.passed) == (True, second, False)
    ids = {str(row[0]) for row in first.result["rows"]}
    assert len(ids) == 3 if "random" in default else ids < {"06.000", executor.now}


@pytest.mark.parametrize(("pragma", "left"), [("", 1), ("PRAGMA foreign_keys = ON;", 0)])
def test_foreign_keys_hold_only_if_the_setup_turns_them_on(pragma, left):
    setup = f"""{pragma} CREATE TABLE a(id PRIMARY KEY); CREATE TABLE b(id REFERENCES a ON DELETE CASCADE);
        INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); CREATE TEMP VIEW kept AS SELECT count(*) FROM b;"""
    found = sql("DELETE FROM a WHERE id = 1", setup=setup, tests=["DELETE FROM a"], probes=["SELECT * FROM kept"])
    assert (found.passed, found.result["probes"][0]["rows"]) == (True, [[left]])
