"""What needs neither a daemon nor a model: help, errors, the man page and completion."""

import re
import shlex
import shutil
import subprocess

import pytest

from support.cli import Cli
from support.daemon import BUILD, SCENES, SIMHEALTH

COMMANDS = [
    *("check", "fix", "run", "explain", "send", "groups", "runs", "show", "events", "causes"),
    *("hosts", "compare", "replay", "export", "pin", "unpin", "close", "delete", "backup"),
    *("verify", "repair", "compact"),
]
DESCRIBED = BUILD / "src/cli/describe"
MODEL = SCENES / "gap_phantom.xml"


def options_of(alone, command):
    return re.findall(r"^  (--[a-z-]+)", alone(command, "--help").stdout, re.M)


def test_overview_lists_every_command(alone):
    overview = alone("--help").stdout
    listed = overview.split("Commands:\n")[1].split("\n\n")[0]
    assert [line.split()[0] for line in listed.splitlines()] == COMMANDS
    assert alone(status=2).stdout == overview
    assert re.fullmatch(r"simhealth \d+\.\d+\.\d+\n", alone("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_parse(alone, command):
    text = alone(command, "--help").stdout
    assert text == alone("help", command).stdout
    assert "--json" in text
    examples = re.split(r"Examples?:\n", text)[1].replace("\\\n", "").splitlines()
    assert examples
    for example in examples:
        words = shlex.split(example.split("|")[-1].split(">")[0])
        assert words[:2] == ["simhealth", command]
        # Words are checked in order, so all before the one that is refused were accepted.
        assert "has no option --zzzzzzzz" in alone.error(*words[1:], "--zzzzzzzz")


@pytest.mark.asan
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("chekc x", "did you mean 'check'?"),
        ("frobnicate", "there is no command 'frobnicate'; see"),
        ("check x --secs 1", "check has no option --secs"),
        ("check x --second=1", "did you mean --seconds?"),
        ("runs -json", "did you mean --json?"),
        ("check", "check needs MODEL"),
        ("check a b", "unexpected argument 'b'"),
        ("check x --seconds", "--seconds needs a value"),
        ("run x --name --json", "--name needs a value"),
        ("check x --seconds -1", "--seconds takes a number, 0 or more, not '-1'"),
        ("check x --seconds nan", "not 'nan'"),
        ("check x --seconds 1,5", "not '1,5'"),
        ("check x --worlds 0", "from 1 to 1048576, not '0'"),
        ("check x --seed 99999999999999999999", "--seed takes a whole number"),
        ("check x --profile strict", "standard|precision|training, not 'strict'"),
        ("check x --json=1", "--json takes no value"),
        ("run x --tag seed", "--tag takes KEY=VALUE, not 'seed'"),
        ("show ''", "RUN is empty"),
        ("compare --rows a", "compare needs --metric"),
        ("compare --rows a --metric depth", "not 'depth'"),
        ("compare --rows a --metric lean_ratio --tolerance 1", "--tolerance needs --baseline"),
        ("runs --url ftp://127.0.0.1", "is not a URL"),
        ("runs --token-file missing", "cannot read missing"),
        ("send missing", "cannot read missing"),
        ("send x --run a/b", "--run takes a letter or digit"),
    ],
)
def test_bad_usage_names_its_cause(alone, words, cause):
    assert cause in alone.error(*shlex.split(words))


@pytest.mark.parametrize(
    "words",
    [
        *("runs", "show x", "events", "events --follow", "export x", "delete x", "backup x.db"),
        *("compare --metric lean_ratio --rows a", "replay x --world 0", "send -", f"run {MODEL}"),
    ],
)
def test_no_daemon_is_status_3(alone, words):
    line = alone.error(*words.split(), status=3, stdin=b'{"type":"open"}\n')
    assert alone.env["SIMHEALTH_SERVER"] in line
    assert list(alone.folder.iterdir()) == []


def test_output_that_cannot_be_written_is_an_error(alone):
    with open("/dev/full", "wb") as full, alone.start("--help", stdout=full) as process:
        assert b"cannot write the output: No space left" in process.stderr.read()
        assert process.wait() == 2


def test_man_page_and_completions_have_every_option(alone):
    man = (DESCRIBED / "simhealth.1").read_text().replace("\\-", "-")
    assert not re.search(r"^[.'][^A-Za-z]", man, re.M)
    zsh = (DESCRIBED / "_simhealth").read_text()
    for command in COMMANDS:
        options = options_of(alone, command)
        in_man = man.split(f".SS simhealth \\&{command} ")[1].split(".SS")[0]
        in_zsh = zsh.split(f"\n{command})\n")[1].split(";;")[0]
        assert re.findall(r"\\fB(--[a-z-]+)", in_man) == options
        assert re.findall(r'"\*?(--[a-z-]+)=?\[', in_zsh) == options
        assert complete(alone, command, "--") == options


def complete(alone, *words):
    script = """source "$1"; shift; COMP_WORDS=(simhealth "$@"); COMP_CWORD=$#
        _simhealth; printf '%s\\n' "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, "-", DESCRIBED / "simhealth", *words]
    return subprocess.check_output(command, cwd=alone.folder, text=True).strip().splitlines()


def test_bash_completes_commands_choices_and_files(alone):
    (alone.folder / "my robot.xml").touch()
    assert complete(alone, "ru") == ["run", "runs"]
    assert complete(alone, "check", "x", "--profile", "p") == ["precision"]
    assert complete(alone, "check", "my") == ["my robot.xml"]
    assert complete(alone, "check", "x", "--seconds", "") == []


def test_helper_is_found_through_a_link(alone):
    link = alone.folder / "link"
    link.symlink_to(SIMHEALTH)
    assert Cli(alone.folder, alone.env, link).json("check", MODEL)["status"] == "OK"


def test_only_the_model_commands_need_mujoco(cli):
    assert "mujoco" not in subprocess.check_output(["ldd", SIMHEALTH], text=True)
    bare = Cli(cli.folder, cli.env, shutil.copy(SIMHEALTH, cli.folder))
    assert bare.json("runs") == {"runs": []}
    assert "--keyframe" in bare("check", "--help").stdout
    assert re.search(
        r"check needs MuJoCo, but \S+libmujoco\S+ is missing", bare.error("check", "x")
    )
