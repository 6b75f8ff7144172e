"""Model calls, agents and judging."""
