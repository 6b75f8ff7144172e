"""Bundles for papers: figures, tables, macros and citations from one report, and the check of a bundle."""
