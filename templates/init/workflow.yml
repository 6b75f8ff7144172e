# Publishes a new version of the report when the data changes, and shows on a pull request what it would change.
# After the first run, set Settings > Pages to deploy from the branch gh-pages.
name: jurybox

on:
  push:
    paths: [data/**, jurybox.toml, .github/workflows/jurybox.yml]
  pull_request:
    paths: [data/**, jurybox.toml, .github/workflows/jurybox.yml]
  workflow_dispatch:

env:
  # What pip installs jurybox from: git+https://HOST/OWNER/REPOSITORY@COMMIT, or a path in this repository.
  # A repository variable named JURYBOX_SOURCE overrides it, except in a pull request from a fork, which gets no variables.
  DEFAULT_SOURCE: {{ source | quoted }}
  CHOSEN_SOURCE: {{ "${{ vars.JURYBOX_SOURCE }}" }}
{% macro install() %}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install jurybox
        run: |
          source="${CHOSEN_SOURCE:-$DEFAULT_SOURCE}"
          remedy="Set DEFAULT_SOURCE in .github/workflows/jurybox.yml. A pull request from a fork cannot read JURYBOX_SOURCE."
          if [ "$source" != "$DEFAULT_SOURCE" ]; then
            echo "::warning::JURYBOX_SOURCE differs from DEFAULT_SOURCE. $remedy"
          fi
          python -m pip install "${source:?$remedy}"
{%- endmacro %}

permissions:
  contents: read

jobs:
  publish:
    if: github.event_name != 'pull_request' && github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    concurrency: jurybox-publish
    permissions:
      contents: write
      pages: write
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
{{ install() }}
      - name: Build and publish
        run: |
          jurybox build --out site
          jurybox publish --site site --branch gh-pages
      - name: Ask Pages to deploy
        # A push made with the workflow's own token may not start a deployment.
        env:
          GH_TOKEN: {{ "${{ github.token }}" }}
        run: |
          gh api --method POST "repos/$GITHUB_REPOSITORY/pages/builds" ||
            echo "::warning::Set Settings > Pages to deploy from the branch gh-pages."

  diff:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # The pull request merged into its base, and that base.
          fetch-depth: 2
          persist-credentials: false
          lfs: true
      - name: Fetch the base's large files
        env:
          GH_TOKEN: {{ "${{ github.token }}" }}
        run: git -c credential.helper='!gh auth git-credential' lfs fetch origin "$(git rev-parse HEAD^1)"
{{ install() }}
      - name: Compare with the base branch
        run: |
          jurybox analyze > "$RUNNER_TEMP/new.json"
          if ! git cat-file -e HEAD^1:jurybox.toml; then
            echo "The base branch has no report to compare with." >> "$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          git worktree add --quiet --detach "$RUNNER_TEMP/base" HEAD^1
          (cd "$RUNNER_TEMP/base" && jurybox analyze) > "$RUNNER_TEMP/old.json"
          # --strict also fails when problems, runs or a model were retired. Take it out to allow that.
          jurybox diff "$RUNNER_TEMP/old.json" "$RUNNER_TEMP/new.json" --strict --markdown >> "$GITHUB_STEP_SUMMARY"
