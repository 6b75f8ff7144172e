"""Read a problem's Python tests, and rewrite them for the sandbox.

The values that they see pass through the observer of `inside.python_job`, and they run as a main program's would.
"""

import ast
import re
import textwrap
import warnings
from collections.abc import Sequence

_EXITS = ("sys.exit", "exit", "quit")
_LOOKUPS = ("globals", "locals", "vars", "dir", "inspect")
"""With these, tests can call a function without naming it."""
_COMPARING_METHOD = re.compile(r"self\.assert(?!Raises|Warns|Logs|NoLogs)[A-Z]\w*")


def parse_quietly(source: str) -> ast.Module:
    """The tree of source that is known to compile, without Python's warnings about it."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def observed_tests(tests: Sequence[str], entry_point: str | None) -> list[str]:
    """The tests' source, rewritten to pass the values that they see through the observer."""
    trees = list(map(parse_quietly, tests))
    rewriter = _Rewriter(_names_of(entry_point, trees))
    return [ast.unparse(rewriter.visit(tree)) for tree in trees]


def free_names(tests: Sequence[str]) -> list[str]:
    """The names that the tests use and never define, for which they rely on the setup, the prompt or the answer."""
    used, bound = set(), set()
    for node in (node for test in tests for node in ast.walk(parse_quietly(test))):
        match node:
            case ast.Name(name, ast.Load()):
                used.add(name)
            case ast.Name(name) | ast.arg(name) | ast.FunctionDef(name) | ast.ClassDef(name):
                bound.add(name)
            case ast.alias(name, other):
                bound.add(other or name.partition(".")[0])
    return sorted(name for name in used - bound if not name.startswith("__"))


def vacuous_check(tests: Sequence[str], entry_point: str | None) -> str | None:
    """A check that can never fail, with the remedy. The trial cannot see one that stands beside sound checks."""
    trees = list(map(parse_quietly, tests))
    nodes = [node for tree in trees for node in ast.walk(tree)]
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    for node in nodes:
        if isinstance(node, ast.Assert) and isinstance(node.test, ast.Tuple) and node.test.elts:
            return f"{_shown(node)} asserts a tuple, so it can never fail. Remove the outer brackets."
    for statement in (statement for tree in trees for statement in tree.body):
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Compare | ast.List):
            return f"{_shown(statement)} can never fail. Start it with `assert`, or move it to 'probes'."
        if (
            isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            and not used & {statement.name, *_LOOKUPS}
            and _is_test(statement, entry_point)
        ):
            return f"nothing calls '{statement.name}', so it can never fail. Add a statement that calls it."
    return None


def _shown(node: ast.AST) -> str:
    return repr(textwrap.shorten(ast.unparse(node), 80))


def _is_test(definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, entry_point: str | None) -> bool:
    """It asserts something of the answer, or is named as by pytest or HumanEval. An unused helper is harmless."""
    if isinstance(definition, ast.ClassDef):
        return definition.name.startswith("Test") and not definition.bases  # The sandbox runs a TestCase.
    nodes = list(ast.walk(definition))
    asserts = any(isinstance(node, ast.Assert) for node in nodes)
    uses_answer = any(isinstance(node, ast.Name) and node.id == entry_point for node in nodes)
    return (asserts and uses_answer) or definition.name == "check" or definition.name.startswith("test")


def _names_of(entry_point: str | None, trees: Sequence[ast.Module]) -> set[str]:
    """The entry point, and the parameters that it is passed to, as in HumanEval's `check(candidate)`."""
    if not entry_point:
        return set()
    nodes = [node for tree in trees for node in ast.walk(tree)]
    functions = {node.name: node.args.args for node in nodes if isinstance(node, ast.FunctionDef)}
    names = {entry_point}
    for node in nodes:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            pairs = zip(node.args, functions.get(node.func.id, ()), strict=False)
            names.update(parameter.arg for argument, parameter in pairs if ast.unparse(argument) == entry_point)
    return names


def _through(method: str, value: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("__observer__"), method), [value], [])


def _is_written_out(node: ast.expr) -> bool:
    """A constant, or a display with no call in it: the test's own expectation."""
    if isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict):
        return not any(isinstance(inner, ast.Call) for inner in ast.walk(node))
    return not any(isinstance(inner, ast.Name) for inner in ast.walk(node))


class _Rewriter(ast.NodeTransformer):
    """Note what the entry point returns; in an assertion that does not call it, note what is compared."""

    def __init__(self, names: set[str]) -> None:
        self._names = names

    def _calls_answer(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and ast.unparse(node.func) in self._names

    def visit_Call(self, node: ast.Call) -> ast.expr:
        calls_answer = self._calls_answer(node)
        callee = ast.unparse(node.func)
        if callee in _EXITS and not calls_answer:
            return _through("exit", self.visit(node.args[0]) if node.args else ast.Constant(None))
        if _COMPARING_METHOD.fullmatch(callee) and not any(map(self._calls_answer, ast.walk(node))):
            node.args[:2] = (
                side if isinstance(side, ast.Starred) else self._operand(side, "returned") for side in node.args[:2]
            )
            return node
        self.generic_visit(node)
        return _through("returned", node) if calls_answer else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """Open a main guard. The module keeps its name, since the answer shares it and its guards stay shut."""
        sides = [node.left, *node.comparators]
        if any(isinstance(inner, ast.Constant) and inner.value == "__main__" for inner in ast.walk(node)):
            node.left, *node.comparators = (
                ast.Constant("__main__") if ast.unparse(side) == "__name__" else side for side in sides
            )
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        self.generic_visit(node)
        match node.exc:
            case ast.Name("SystemExit") | ast.Call(ast.Name("SystemExit"), []):
                return ast.Expr(_through("exit", ast.Constant(None)))
            case ast.Call(ast.Name("SystemExit"), [status]):
                return ast.Expr(_through("exit", status))
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        method = "derived" if any(map(self._calls_answer, ast.walk(node.test))) else "returned"
        node.test = self._condition(node.test, method)
        return node

    def _condition(self, node: ast.expr, method: str) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            node.values = [self._condition(value, method) for value in node.values]
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node.operand = self._condition(node.operand, method)
        elif isinstance(node, ast.Compare):
            node.left, *node.comparators = (self._operand(side, method) for side in (node.left, *node.comparators))
        else:
            return self._operand(node, method)
        return node

    def _operand(self, node: ast.expr, method: str) -> ast.expr:
        if self._calls_answer(node):
            return self.visit_Call(node)  # type: ignore[arg-type]
        return node if _is_written_out(node) else _through(method, self.visit(node))
