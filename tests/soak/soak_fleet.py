"""The kills of tests/fleet, at full length."""

from support.fleet_view import View
from support.shipping import survive_kills


def test_eight_daemons_ship_through_50_kills(tmp_path, database):
    with View(tmp_path, database.uri) as view:
        episodes = survive_kills(tmp_path, database, view, hosts=8, kills=50, seed=2)
    print(f"\n50 kills; {episodes} episodes read the same in the fleet as on their hosts")
