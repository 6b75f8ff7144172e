"""The prompts that judges are given: the built-in ones in prompts/, and the user's own files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jurybox.errors import JuryboxError

_FOLDER = Path(__file__).parent / "prompts"


def object_of(**properties: dict[str, Any]) -> dict[str, Any]:
    """The schema of an object with just these fields. A model writes them in this order."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": TEXT}
_VERDICT = {"type": "string", "enum": ["accept", "reject"]}
_ISSUE = object_of(severity={"type": "string", "enum": ["high", "medium", "low"]}, location=TEXT, claim=TEXT)
_SCHEMAS = {
    "brief-reasoning-first": object_of(reasoning=TEXT, verdict=_VERDICT),
    "rubric-reasoning-first": object_of(reasoning=TEXT, verdict=_VERDICT),
    "rubric-verdict-first": object_of(verdict=_VERDICT, reasoning=TEXT),
    "falsify": object_of(
        reasoning=TEXT,
        issues={"type": "array", "items": _ISSUE},
        coverage=object_of(checked=_TEXTS, not_checked=_TEXTS),
        verdict=_VERDICT,
    ),
}
"""`brief-verdict-first` has none: it is used with a limit of a few tokens, which JSON would not fit."""


@dataclass(frozen=True)
class PromptSet:
    """The prompts for one sort of question."""

    folder: str
    judged: tuple[str, ...]
    """The placeholders that hold the judged texts, which every prompt must have."""
    schemas: Mapping[str, dict[str, Any]]

    @property
    def built_in(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted((_FOLDER / self.folder).glob("*.txt"))}


VERDICT_PROMPTS = PromptSet("", ("submission",), _SCHEMAS)


@dataclass(frozen=True)
class JudgePrompt:
    name: str
    template: str
    schema: dict[str, Any] | None

    def filled(self, parts: Mapping[str, str]) -> str:
        """In one pass, so that a placeholder in the judged text stays text; nor can that text close its own tag."""
        names = "|".join(parts)
        closing_tag = re.compile(rf"</(?=(?:{names})\s*>)", re.IGNORECASE)
        return re.sub(rf"\{{({names})\}}", lambda found: closing_tag.sub(r"<\\/", parts[found[1]]), self.template)


def judge_prompts(names: Sequence[str], home: Path, offered: PromptSet) -> list[JudgePrompt]:
    """Each of `names` is a built-in prompt or a file, relative to `home`."""
    prompts: dict[str, JudgePrompt] = {}
    for name in dict.fromkeys(names):
        path = offered.built_in.get(name, home / name)
        if path.stem in prompts:
            raise JuryboxError(f"Two prompts would both be recorded as the config '{path.stem}'. Rename one file.")
        prompts[path.stem] = JudgePrompt(path.stem, _template(path, offered), offered.schemas.get(name))
    return list(prompts.values())


def _template(path: Path, offered: PromptSet) -> str:
    if not path.is_file():
        raise JuryboxError(f"{path}: no such prompt. Name a file, or one of: {', '.join(offered.built_in)}.")
    try:
        template = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise JuryboxError(f"{path}: not UTF-8 text. Save the prompt as UTF-8.") from None
    for name in offered.judged:
        if f"{{{name}}}" not in template:
            raise JuryboxError(f"{path}: the prompt has no {{{name}}}. Put it where the judged text belongs.")
    return template
