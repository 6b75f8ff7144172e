from pathlib import Path

import pytest

from jurybox.analyses import settings_tables
from jurybox.configuration import load_settings
from jurybox.errors import JuryboxError


def written(text, encoding="utf-8", name="jurybox.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding=encoding)
    return Path(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_win_over_the_file(encoding):
    written('title = "é"\nseed = 1\n[cascade]\np0 = 0.8\ntarget = 0.9', encoding)
    settings = load_settings(None, {"cascade.p0": 0.3, "seed": None})
    assert (settings.title, settings.seed, settings.cascade.p0, settings.cascade.target) == ("é", 1, 0.3, 0.9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("resampels = 500", "jurybox.toml:1: field 'resampels': no such setting. Did you mean 'resamples'?"),
        (
            "\n[cascade]\n\ntraget = 0.9",
            "jurybox.toml:4: field 'cascade.traget': no such setting. Did you mean 'cascade.target'?",
        ),
        ("[cascades]\np0 = 0.5", "Did you mean 'cascade'?"),
        ("p0 = 0.5", "Did you mean 'cascade.p0'?"),
        ("[cascade]\np0 = 80", "jurybox.toml:2: field 'cascade.p0'"),
        ("[cascade]\np0 = nan", "field 'cascade.p0'"),
        ("title = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message):
    written(text)
    with pytest.raises(JuryboxError) as raised:
        load_settings()
    assert message in str(raised.value)


def test_the_default_input_lies_beside_the_file():
    Path("study/data").mkdir(parents=True)
    assert Path(load_settings(written("", name="study/a.toml")).inputs[0]) == Path("study/data")


def test_paths_count_from_the_file_and_are_not_recorded():
    settings = load_settings(written('inputs = ["logs"]\n[site]\ncontent = "notes"', name="study/a.toml"))
    assert (Path(settings.inputs[0]), Path(settings.site.out)) == (Path("study/logs"), Path("study/site"))
    assert settings.recorded(settings_tables()) == load_settings().recorded(settings_tables())
