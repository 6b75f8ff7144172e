"""Runs' tool calls, which `answers` reads."""

from jurybox.analyses.consistency.answers import shown_calls as shown_calls
