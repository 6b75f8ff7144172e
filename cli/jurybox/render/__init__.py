"""The kit that pages and papers are made with: tables, charts and templates. It names no analysis."""
