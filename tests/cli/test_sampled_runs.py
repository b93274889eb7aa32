"""What the command line and the Python client say of a run that is only kept in part."""

import re

import pytest

import simhealth
from support.cli import Cli
from support.daemon import Daemon
from support.history import kept, settle
from support.trainer import CLEAN_M, FAILING_M, Trainer


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    """A group whose run `large` has a sample of its healthy episodes, and all its failures."""
    with Daemon(tmp_path_factory.mktemp("sampled"), "--keep-episodes", "40") as daemon:
        for run, rounds in {"small": 1, "large": 20}.items():
            with Trainer(daemon, run, 10, name="n", launch="L") as trainer:
                trainer.episodes([FAILING_M] + [CLEAN_M] * 9, rounds=rounds)
        settle(daemon)
        yield daemon


def test_show_and_export_say_of_how_many(sampled, tmp_path):
    cli = Cli(tmp_path, sampled.env)
    rows = len(kept(sampled, "large"))
    for subject, (some, total) in {"large": (rows, 200), "n": (rows + 10, 210)}.items():
        words = f"{some} of {total} ended episodes are kept"
        assert words in cli("show", subject).stdout
        assert cli.json("show", subject)["sample"]["kept"] == some
        for form, header_lines in {"csv": 1, "jsonl": 0}.items():
            result = cli("export", subject, "--format", form)
            assert len(result.stdout.splitlines()) == some + header_lines
            assert f"this is a sample: {words}" in result.stderr


def test_a_whole_list_is_not_called_a_sample_and_an_empty_one_is_explained(sampled, tmp_path):
    cli = Cli(tmp_path, sampled.env)
    assert "sample" not in cli("show", "small").stdout
    assert cli("export", "small").stderr == ""
    assert cli("export", "large", "--flag", "PEN_FAIL").stderr == ""
    assert "no such ended episode" in cli("export", "small", "--flag", "TUNNEL").stderr
    assert "none of these" in cli("export", "large", "--flag", "START_PEN").stderr
    gone = min(set(range(20)) - {n for world, n in kept(sampled, "large") if world == 1})
    assert "was not kept" in cli.error("show", "large", "--world", 1, "--episode", gone)


def test_the_python_client_warns(sampled, recwarn):
    client = simhealth.Client(sampled.url)
    assert (len(client.episodes("small")), client.sample("small"), len(recwarn)) == (10, None, 0)
    with pytest.warns(simhealth.DaemonWarning) as caught:
        rows = client.episodes("large")
    assert re.search(f"sample: {len(rows)} of 200 ended", str(caught[0].message))
    assert caught[0].filename == __file__
    assert client.sample("n")["episodes"] == 210
