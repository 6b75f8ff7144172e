"""Other tools' logs, one module a tool. None of the tools is imported."""

from typing import Any

from jurybox.ingest.tools import (
    alpaca_eval,
    arena_hard,
    batch,
    battles,
    bfcl,
    deepeval,
    evalscope,
    every_eval_ever,
    fastchat,
    helm,
    humaneval,
    inspect_ai,
    lm_eval,
    promptfoo,
    swebench,
    terminal_bench,
)
from jurybox.ingest.tools.tool import Tool

TOOLS = (
    inspect_ai.TOOL,
    promptfoo.TOOL,
    *lm_eval.TOOLS,
    *batch.TOOLS,
    deepeval.TOOL,
    *every_eval_ever.TOOLS,
    *helm.TOOLS,
    *evalscope.TOOLS,
    *bfcl.TOOLS,
    *terminal_bench.TOOLS,
    swebench.TOOL,
    *humaneval.TOOLS,
    alpaca_eval.TOOL,
    *fastchat.TOOLS,
    arena_hard.TOOL,
    battles.TOOL,
)


def tool_that_wrote(first: Any) -> Tool | None:
    """The tool whose logs start with such an entry. jurybox's own records belong to none."""
    if not isinstance(first, dict) or "problem_id" in first or "item_id" in first:
        return None
    return next((tool for tool in TOOLS if tool.matches(first)), None)
