import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest

import sociolect
from sociolect.cli import main
from sociolect.errors import SettingsError
from sociolect.settings.commands import COMMANDS, resolve, settings_class
from tests.python_types import modules
from tests.reference_pages import pages

ROOT = Path(__file__).parents[1]
PATHS = {"posts": "p", "labels": "l", "out": "o"}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_a_script_and_a_function(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert settings_class(command).__doc__[:20] in capsys.readouterr().out
    name = command.replace("-", "_")
    assert f'submit("{command}")' in (ROOT / "jobs" / f"{name}.py").read_text()
    assert (
        settings_class(command).model_fields.keys()
        < inspect.signature(getattr(sociolect, name)).parameters.keys()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required: COMMAND"),
        ("trian", "invalid choice"),
        ("score --posts p --out o", "--model is required"),
        ("score --posts p --out o --model m --colour red", "unrecognized arguments: --colour"),
        ("train --posts p --labels l --out o --recipe best", "--recipe: Input should be"),
        ("train --labels l --out o", "either --posts or --features"),
        ("run --posts p --labels l --model m --out o", "not both"),
    ],
)
def test_bad_flags_are_exit_2_with_one_line(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize("asked", ["--log-format json", "--log-format=json", "--config {}"])
def test_a_log_in_json_has_a_failures_reason(asked, tmp_path, capsys):
    (config := tmp_path / "settings.toml").write_text('log_format = "json"')
    with pytest.raises(SystemExit, match="2"):
        main(["score", "--posts", "p", "--out", "o", *asked.format(config).split()])
    entry = json.loads(capsys.readouterr().err)
    assert (entry["event"], entry["error"], entry["exit_code"]) == ("failed", "SettingsError", 2)
    assert entry["reason"] == "--model is required."


def test_help_and_bad_flags_load_nothing_heavy():
    program = (
        "import sys, contextlib, sociolect.cli\n"
        "for flags in ['--help'], ['run', '--out', 'x']:\n"
        "    with contextlib.suppress(SystemExit): sociolect.cli.main(flags)\n"
        "sys.exit(len({'pyspark', 'numpy', 'torch'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def test_flags_override_a_config_file_which_may_serve_other_commands_too(tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text(
        'max-posts = 7\nseed = 3\nmax_tokens = 64\nrecipe = "xrce"\n[xrce.gender]\nlevel = "user"'
    )
    settings = resolve("train", {**PATHS, "seed": "5"}, config)
    assert (settings.max_posts, settings.seed, settings.xrce["gender"].level) == (7, 5, "user")


def test_an_unknown_key_is_an_error_with_a_hint(tmp_path):
    (tmp_path / "settings.toml").write_text("max_post = 7")
    with pytest.raises(SettingsError, match='Did you mean "max_posts"'):
        resolve("train", PATHS, tmp_path / "settings.toml")


@pytest.mark.parametrize("config", sorted((ROOT / "conf").glob("*.toml")), ids=lambda path: path.name)
def test_shipped_configs_change_some_setting(config):
    assert resolve("run", PATHS, config) != resolve("run", PATHS)


def test_generated_pages_are_current():
    for path, text in pages().items():
        assert path.read_text() == text, "Run: make docs"


def test_generated_types_are_current():
    for path, text in modules().items():
        assert path.read_text() == text, "Run: make docs"


def test_a_negative_code_after_missing_is_its_value(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["evaluate", "--missing", "-99,-9", "--profiles", "p"])
    assert "--labels is required" in capsys.readouterr().err
