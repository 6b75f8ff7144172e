"""A report as files: its pages, the versions of a site, publishing, and bundles for papers."""
