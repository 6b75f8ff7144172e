"""Turn the settings of subjects or judges into things that can be asked."""

from collections.abc import Sequence
from pathlib import Path

from jurybox.errors import JuryboxError
from jurybox.produce.collect.agent import PROMPT_ARGUMENT, Agent
from jurybox.produce.collect.calling import Responder
from jurybox.produce.collect.keys import Redactor
from jurybox.produce.collect.server import Server
from jurybox.settings.produce import CallSettings, ModelSettings

_SEE = "See docs/collecting.md."
_ONLY_FOR_SERVERS = ("model", "base_url", "key_env", "system", "temperature", "max_tokens")
_PRICES = ("input_price", "output_price")
_NOT_IN_EXTRA = ("model", "messages", "system", "temperature", "max_tokens", "stream", "n")
_NOT_IN_RESPONSES = {
    "input": "It holds the prompt",
    "instructions": "Use the setting 'system'",
    "max_output_tokens": "Use the setting 'max_tokens'",
    "background": "Each call waits for its reply",
    "conversation": "Each repeat has to start afresh",
}


def responders(models: Sequence[ModelSettings], limits: CallSettings, table: str, home: Path) -> list[Responder]:
    """A server or an agent for each of `models`, which stand in the settings at `table`. Paths start from `home`."""
    if not models:
        raise JuryboxError(f"Nobody to ask. Give --model or --command, or add [[{table}]] to jurybox.toml. {_SEE}")
    found: dict[str, Responder] = {}
    for model in models:
        if not (model.model or model.command):
            raise JuryboxError(f"An entry of [[{table}]] has neither 'model' nor 'command'. Give one. {_SEE}")
        name = model.recorded_name
        if name in found:
            raise JuryboxError(f"Two entries of [[{table}]] are called '{name}'. Give each its own 'name'.")
        if problem := _command_problem(model) if model.command else _server_problem(model, limits):
            raise JuryboxError(f"{name}: {problem}. {_SEE}")
        found[name] = Agent(name, model, limits.timeout, home) if model.command else Server(name, model, limits.timeout)
    redact = Redactor(secret for responder in found.values() for secret in responder.secrets)
    for responder in found.values():
        responder.redact = redact
    return list(found.values())


def _command_problem(model: ModelSettings) -> str | None:
    given = [key for key in (*_ONLY_FOR_SERVERS, *_PRICES) if getattr(model, key) is not None]
    if unused := given + ["extra"] * bool(model.extra):
        return f"'{unused[0]}' has no effect on a command. Remove it, or pass it among the command's arguments"
    if any(PROMPT_ARGUMENT in word and word != PROMPT_ARGUMENT for word in model.command[1:]):
        return f"{PROMPT_ARGUMENT} must be an argument of its own, so that a prompt is never read as code"
    return None


def _server_problem(model: ModelSettings, limits: CallSettings) -> str | None:
    if model.answer_file is not None:
        return "'answer_file' is for commands. Remove it"
    for key in _NOT_IN_EXTRA:
        if key in model.extra:
            remedy = f"Use the setting '{key}'" if hasattr(model, key) else "Each call asks for one whole reply"
            return f"'extra' cannot set '{key}'. {remedy}"
    if model.api == "responses":
        for key, remedy in _NOT_IN_RESPONSES.items():
            if model.extra.get(key):
                return f"'extra' cannot set '{key}'. {remedy}"
    if (model.input_price is None) != (model.output_price is None):
        return "only one price is given. Give both the input price and the output price"
    if limits.budget is not None and model.input_price is None:
        return "a budget needs prices. Give the input price and the output price (0 for a free model)"
    return None
