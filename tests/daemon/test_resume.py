"""Taking up a run again: nothing counts twice, and clocks go on."""

import pytest

from support.ingest import (
    CLOSE,
    HEALTH,
    SYNC,
    history,
    opening,
    press,
    refusal,
    rest_of,
    wait_for_state,
)

pytestmark = pytest.mark.tsan

FIRST = opening("r", stream="s", worlds=2, policy={"warn_m": 0.002}, resume=True)


def leave(daemon, connection, how):
    """Leaves the run with its connection, in the store only, or from before a crash."""
    if how == "dropped":
        connection.close()
        wait_for_state(daemon, "r", "disconnected")
    elif how == "killed":
        connection.ask(SYNC)
        daemon.kill()
        daemon.start()


@pytest.mark.parametrize("how", ["connected", "dropped", "killed"])
def test_a_clock_goes_on_across_a_resume(daemon, how):
    daemon.record({**FIRST, "run": "unbroken"}, press(0, 12))
    with daemon.connect() as older:
        assert older.ask(FIRST)["seq"] == 0
        older.send(*press(0, 6))
        older.ask(HEALTH)
        leave(daemon, older, how)
        with daemon.connect() as newer:
            assert newer.ask({**FIRST, "parts": [{"name": "tool", "soft_m": 1}]})["seq"] == 6
            assert daemon.get("/v1/runs/r")["seq"] == 6
            if how == "connected":
                older.send(*press(6, 9))
                error = refusal(older)
                assert (error["code"], error["seq"], error["retryable"]) == ("superseded", 6, False)
            newer.send(*press(6, 12))
            assert newer.ask(CLOSE)["seq"] == 12
    assert history(daemon, "r") == history(daemon, "unbroken")
    assert daemon.get("/v1/runs/r/worlds/0")["failure"]["t_s"] == 0.1


@pytest.mark.parametrize("how", ["connected", "dropped"])
def test_only_the_same_sender_may_resume(daemon, how):
    changes = [
        ({"resume": False}, "run_exists", "run"),
        ({"stream": "t"}, "resume_mismatch", "stream"),
        ({"stream": None}, "resume_mismatch", "stream"),
        ({"worlds": 3}, "resume_mismatch", "worlds"),
        ({"policy": None}, "resume_mismatch", "policy"),
    ]
    with daemon.connect() as owner:
        owner.ask(FIRST)
        leave(daemon, owner, how)
        for change, code, field in changes:
            with daemon.connect() as other:
                other.send({**FIRST, **change}, *press(0, 1))
                error = refusal(other)
            assert (error["code"], error["retryable"]) == (code, False)
            assert error["message"].startswith(f"{field}: ")
        if how == "connected":
            assert owner.ask(SYNC) == {"type": "ack", "seq": 0}
    assert daemon.get("/v1/runs/r")["frames"] == 0


def test_a_closed_run_stays_closed(daemon):
    daemon.record(FIRST, press(0, 3))
    before = history(daemon, "r")
    with daemon.connect() as connection:
        connection.send(FIRST, *press(0, 5), CLOSE)
        assert rest_of(connection) == [{"type": "closed", "seq": 3}]
    assert history(daemon, "r") == before


def test_a_connected_run_cannot_be_deleted_and_a_deleted_id_is_free(daemon):
    with daemon.connect() as connection:
        connection.ask(FIRST)
        assert daemon.request("/v1/runs/r", "DELETE")[0] == 409
        connection.send(*press(0, 12))
        connection.ask(CLOSE)
    assert daemon.request("/v1/runs/r", "DELETE")[0] in (200, 204)
    daemon.record({"run": "r"}, press(0, 1))
    assert daemon.get("/v1/runs/r")["frames"] == 1
