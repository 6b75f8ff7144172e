"""The Altair charts that several pages share, and their style."""
