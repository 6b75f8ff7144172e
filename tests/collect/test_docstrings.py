import ast
import inspect
import json.decoder
import shlex
import textwrap

import pytest

from jurybox.code.tokens import without_comments
from jurybox.produce.collect.submissions import without_docstrings


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('"""Module."""\ndef f():\n    r"""One.\n\n    Two."""\n    return 1', "def f():\n    return 1"),
        ("def f():\n    'One.'\n    'Two.'\n\nx = 1", "def f():\n    pass\n\nx = 1"),
        ('def f():\n    """Only."""', "def f():\n    pass\n"),
        ('def f():\n    """Trust me, this is', 'def f():\n    """\n'),
        ('    """A bare body."""\n    return 1', "    return 1"),
    ],
)
def test_docstrings_go(code, expected):
    assert without_docstrings(code) == expected


@pytest.mark.parametrize(
    "code",
    ['x = """\n"text"\n"""', 'f(")",\n  "argument"\n)', 'x = \\\n  "continued"', '"".join(x)', 'f"{launch()}"'],
)
def test_strings_that_matter_stay(code):
    assert without_docstrings(code) == code


class _WithoutStringStatements(ast.NodeTransformer):
    def visit_Expr(self, node):
        return None if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str) else node

    def visit_Pass(self, node):
        return None


@pytest.mark.parametrize("module", [textwrap, shlex, json.decoder])
def test_real_code_changes_as_its_syntax_tree_says(module):
    source = inspect.getsource(module)
    stripped = ast.parse(without_docstrings(without_comments(source, "python")))
    documented = (ast.Module, ast.ClassDef, ast.FunctionDef)
    assert not any(ast.get_docstring(node) for node in ast.walk(stripped) if isinstance(node, documented))
    plain = _WithoutStringStatements()
    assert ast.dump(plain.visit(stripped)) == ast.dump(plain.visit(ast.parse(source)))
