import io
import tokenize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurybox.code.extract import likely_language
from jurybox.code.symbols import as_symbols, token_spans
from jurybox.code.tokens import characters, orders_rows, without_comments

AWKWARD = st.text("ab_f1. \n\t#'\"\\=*-/<(é世\0", max_size=30)
LANGUAGES = st.sampled_from(["python", "sql", "text"])


def tokens(code, language):
    points, starts, ends, _ = token_spans([code], language)
    return ["".join(map(chr, points[start:end])) for start, end in zip(starts, ends, strict=True)]


def test_python_tokens_match_the_standard_tokenizer():
    code = '''
@cache
def größe(xs: list[int], *rest, **more) -> float:  # it's a comment
    """A # docstring
    with "quotes"."""
    x1 **= 2; x1 //= -1.25; y = x1.real >> 2 if'a#b' != rb"\\"" else xs[::-1]
    return (n := len(xs)) <= 3 or ... or '' "b"
'''
    kinds = (tokenize.NAME, tokenize.OP, tokenize.NUMBER, tokenize.STRING)
    expected = [token.string for token in tokenize.generate_tokens(io.StringIO(code).readline) if token.type in kinds]
    assert tokens(code, "python") == expected


@pytest.mark.parametrize(
    ("language", "code", "expected"),
    [
        ("python", "x = 'open\ny = f'{a} b'", ["x", "=", "'open", "y", "=", "f'{a} b'"]),
        ("python", 'x """never\n# closed', ["x", '"""never\n# closed']),
        ("sql", "a<>'it''s -- so' -- c\n/* d */||b", ["a", "<>", "'it''s -- so'", "||", "b"]),
        ("text", "# it's -- 3.5 kept", ["#", "it", "'", "s", "-", "-", "3.5", "kept"]),
        ("text", "你好abc мир हिन्दी ไทย", ["你", "好", "abc", "мир", "हिन्दी", "ไ", "ท", "ย"]),
    ],
)
def test_tokens(language, code, expected):
    assert tokens(code, language) == expected


@given(st.lists(st.lists(AWKWARD, max_size=4), min_size=1, max_size=3), LANGUAGES)
def test_symbols_are_equal_exactly_where_tokens_are(groups, language):
    for group, encoded in zip(groups, as_symbols(groups, language), strict=True):
        pairs = {
            pair
            for code, symbols in zip(group, encoded, strict=True)
            for pair in zip(tokens(code, language), symbols, strict=True)
        }
        assert len(pairs) == len({token for token, _ in pairs}) == len({symbol for _, symbol in pairs})


def test_a_large_vocabulary_keeps_its_tokens_apart():
    words = [f"w{number}" for number in range(70_000)]
    [[forward, backward]] = as_symbols([[" ".join(words), " ".join(reversed(words))]], "text")
    assert len(set(forward)) == len(words)
    assert forward == backward[::-1]


@given(AWKWARD, LANGUAGES)
def test_characters_are_those_of_the_tokens(code, language):
    assert characters(code, language) == "".join(tokens(code, language))


@pytest.mark.parametrize(
    ("language", "code", "expected"),
    [
        ("python", "# a\n# b\nx = '#' # c\n  # d\n  # e\ny=1\r\n# f\r\nz #g", "x = '#'\ny=1\r\nz"),
        ("python", "x = 1\n'doc'  # c\ny", "x = 1\n'doc'\ny"),
        ("sql", "select/*a*/1 -- x\n-- y\nfrom t where a = '--'", "select 1\nfrom t where a = '--'"),
        ("text", "# title -- kept", "# title -- kept"),
    ],
)
def test_without_comments(language, code, expected):
    assert without_comments(code, language) == expected


@pytest.mark.parametrize(
    ("query", "ordered"),
    [
        ("select a from t Order\n By a;", True),
        ("with x as (select 1) select * from x order /* c */ by (select 1)", True),
        ("select a from t union select b from u order by 1", True),
        ("select * from (select a from t order by a)", False),
        ("select rank() over (order by a) from t", False),
        ("select 'order by' from t -- order by a", False),
        ("select a from t order by a; select b from t", False),
    ],
)
def test_only_the_outer_query_orders_rows(query, ordered):
    assert orders_rows(query) is ordered


@pytest.mark.parametrize(
    ("replies", "language"),
    [
        (["def f(x):\n    return x", "Sure.\n```python\nf = 1\n```", "No."], "python"),
        (["    x = 1\n    return x\n"] * 2, "python"),
        (["-- all\nSELECT * FROM t", "with x as (select 1) select 2"], "sql"),
        (["Select the #1 option from the list.", "We import goods and return them."], "text"),
        (["def f(x): pass", "I cannot."], "text"),
    ],
)
def test_likely_language(replies, language):
    assert likely_language(replies) == language
