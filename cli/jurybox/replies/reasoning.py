"""Tell a reply from the reasoning and the chat template's tokens around it. Every step is linear in its length."""

import re

_MARKERS = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning", "scratchpad", "seed:think")},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis": "<|channel|>final",
    "Thinking...\n": "...done thinking.",
}
"""What opens reasoning, and what closes it. The last is how `ollama run` prints it."""
_ENDS_OF_TURN = (
    *("<|im_end|>", "<|endoftext|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "<|end|>", "<|return|>", "<|EOT|>"),
    *("<end_of_turn>", "<turn|>", "<eos>", "<｜end▁of▁sentence｜>", "<|END_RESPONSE|>", "<|END_OF_TURN_TOKEN|>"),
)

_TAG_START = re.compile(r"<[|｜/a-z]")
_OPENER = re.compile(rf"^[ \t]*+(?:<\|start\|>assistant)?({'|'.join(map(re.escape, _MARKERS))})", re.MULTILINE)
_CLOSER = re.compile("|".join(map(re.escape, _MARKERS.values())))
_END_OF_TURN = re.compile("|".join(map(re.escape, _ENDS_OF_TURN)) + r"|</s>\s*+\Z")
_FRAMING = re.compile(
    r"\A ?(?:<\|constrain\|>\w*+)?<\|message\|>|<\|(?:(?:begin|end)_of_(?:box|solution)|START_RESPONSE)\|>"
)
_HARMONY_WITHOUT_TOKENS = re.compile(r"\Aanalysis(?=\S)(?:.*assistantfinal|(?=[A-Z]).*)", re.DOTALL)
"""What is left of gpt-oss's channels when a server skips special tokens."""
_STRING_SO_FAR = re.compile(r"""(?:[^"'`]++|"[^"]*+"|`[^`]*+`|(?<=\w)(?<!\b[rbf])'|'[^']*+')*+(["'`])""")
_NEARBY = 300


def without_reasoning(reply: str, shown: str = "") -> str:
    """The reply without its reasoning, up to the end of its turn. Empty if the reasoning never ended.

    `shown` is text that the model was given. A marker that it copied from there ends no reasoning.
    """
    if "\r" in reply:
        reply = reply.replace("\r\n", "\n")
    if reply.startswith("analysis"):
        reply = _HARMONY_WITHOUT_TOKENS.sub("", reply)
    if not (_TAG_START.search(reply) or "THINK]" in reply or "◁" in reply or "hinking." in reply):
        return reply
    reply = _after_last_closer(_without_blocks(reply), shown)
    end = next((end.start() for end in _END_OF_TURN.finditer(reply) if not is_mentioned(end)), None)
    return _FRAMING.sub(lambda token: token[0] if is_mentioned(token) else "", reply[:end])


def is_mentioned(marker: re.Match[str]) -> bool:
    """Whether a marker is part of a string or a sentence, as in code that handles such markers."""
    before = marker.string[max(marker.start() - _NEARBY, 0) : marker.start()].rpartition("\n")[2]
    after = marker.string[marker.end() : marker.end() + _NEARBY].partition("\n")[0]
    if before.endswith(" ") and after.startswith(" ") and after[1:2].islower():
        return True
    quote = _STRING_SO_FAR.match(before.replace("```", ""))
    return quote is not None and quote[1] in after.replace("```", "")


def _without_blocks(reply: str) -> str:
    """An opener in the middle of a line is more likely a string in the code, and is left."""
    kept, position = [], 0
    while opener := _OPENER.search(reply, position):
        kept.append(reply[position : opener.start()])
        closer = _MARKERS[opener[1]]
        end = reply.find(closer, opener.end())
        if end < 0:
            return "".join(kept)
        position = end + len(closer)
    return "".join(kept) + reply[position:]


def _after_last_closer(reply: str, shown: str) -> str:
    """A chat template may have opened the reasoning, so that the reply holds only its end."""
    start = fences = counted_to = 0
    for closer in _CLOSER.finditer(reply):
        fences += reply.count("```", counted_to, closer.start())
        counted_to = closer.start()
        following = reply[closer.end() : closer.end() + _NEARBY]
        at_edge_of_line = reply[closer.start() - 1 : closer.start()] == "\n" or following.startswith("\n")
        is_copied = closer[0] in shown and closer[0] + following.rstrip() in shown
        if not (is_mentioned(closer) or is_copied or (fences % 2 and not at_edge_of_line)):
            start, fences = closer.end(), 0
    return reply[start:]
