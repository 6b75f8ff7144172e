"""`grade`: find the final answer of each text reply, check it, and group equal answers."""
