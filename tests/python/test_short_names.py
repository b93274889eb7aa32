import pytest

import simhealth

PARTS = [
    {"name": "floor", "kind": "static"},
    {"name": "model/worldbody/arm/hand/pad", "body": "model/worldbody/arm/hand"},
]


@pytest.mark.filterwarnings("ignore:.*matches no declared")
@pytest.mark.parametrize(
    ("pattern", "plainly", "with_short_names"),
    [
        ("pad", False, True),
        ("p*", False, True),
        ("hand", False, True),
        ("arm", False, False),
        ("world*", False, False),
        ("hand/pad", False, False),
        ("[/p]ad", False, False),
        ("*/pad", True, True),
        ("model/worldbody/arm/hand/pad", True, True),
    ],
)
def test_client_and_daemon_match_a_names_end_only_if_asked(
    daemon, pattern, plainly, with_short_names
):
    for asked, matches in ({}, plainly), ({"short_names": True}, with_short_names):
        policy = {**asked, "overrides": [{"parts": [pattern], "warn_m": 0.005}]}
        with simhealth.Run(PARTS, dt_s=0.002, policy=policy, server=daemon.server) as run:
            run.frame(0.0, [0], [1], [-0.002])
            assert run.health()["status"] == ("OK" if matches else "DEGRADED")
            assert run.sync()
            assert daemon.get(f"/v1/runs/{run.run}/worlds/0") == run.health()
