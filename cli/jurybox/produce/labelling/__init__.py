"""A random sample of the judged items, put before a person as a page or a sheet."""
