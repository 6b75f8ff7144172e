"""Jinja for the pages, scripts and configuration files around a site's versions."""

import json
import re
from functools import cache

import jinja2

from jurybox import resources

_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def _quoted(text: str) -> str:
    """A YAML string. JSON's own escapes would split an emoji into surrogates, which YAML does not join."""
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.folder("templates")),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = _quoted
    return environment


def render(template: str, **variables: object) -> bytes:
    """The shipped template, filled in, as UTF-8."""
    return _environment().get_template(template).render(variables).encode("utf-8", "backslashreplace")
