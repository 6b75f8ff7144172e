"""The settings that say how to read the inputs."""

from typing import Literal

import msgspec

from jurybox.settings.section import SettingsSection


class InputSettings(SettingsSection, frozen=True):
    """The [input] table."""

    fields: dict[str, str] = msgspec.field(default_factory=dict)
    """Where each record field lies in your files, such as `raw_output = "response.choices.0.text"`."""
    constants: dict[str, str | bool | int | float] = msgspec.field(default_factory=dict)
    """Values for fields that your records lack, such as `judge = "grader-v2"`."""
    from_path: str | None = None
    """Fields to take from the end of each file's path, such as "{subject}/results.json"."""
    subject: str | None = None
    """The model's name, for runs that give none. Default: the file's name."""
    accept: tuple[str, ...] = ()
    """More words that mean accept, pass or right."""
    reject: tuple[str, ...] = ()
    """More words that mean reject, fail or wrong."""
    no_ruling: tuple[str, ...] = ()
    """More words that mean no ruling."""
    ruling_pattern: str | None = None
    """Where a verdict is a judge's whole reply, your own rule for finding the ruling: a regular expression."""
    threshold: float | None = None
    """A score of this or more accepts, and a lower one rejects."""
    label_threshold: float | None = None
    """A `label` of this or more is true, and a lower one false. `threshold` leaves labels alone."""
    judge_columns: tuple[str, ...] = ()
    """In a table with one column per judge, those columns. `*` stands for any characters."""
    scorer: str | None = None
    """In another tool's log with several scores, the one that grades the runs. Logs without it keep their own."""
    custom_id: str | None = None
    """How to split the `custom_id` in the results of a batch, such as "{problem_id}-{run_index}"."""
    date_order: Literal["dmy", "mdy"] | None = None
    """How to read a date such as 01/02/2026: day first or month first."""
    cluster_by: str | None = None
    """A field of problems or runs, such as `slice`. Problems that share its value are resampled together."""
    failed_calls: Literal["fail", "leave-out"] = "fail"
    """A failed call with no grade counts as not passed and as the worst score, or is left out of both."""
    skip_bad_lines: bool = False
    """Leave out lines that cannot be read, and list them in the report."""
