"""The stack reference cases: a 30 cm load rests on a 5 cm cube, under the standard policy."""

from typing import NamedTuple

STEPS = 400  # half a second, by which each case has settled or failed


class Case(NamedTuple):
    load_kg: float
    cube_kg: float
    status: str
    rule: str | None
    depth_mm: float | None


CASES = [
    Case(5, 0.05, "OK", None, 0.27),
    Case(80, 0.05, "DEGRADED", None, 2.8),
    Case(200, 0.05, "DEGRADED", None, 6.9),
    Case(500, 0.05, "INVALID", "hard_depth", None),
    Case(2500, 0.0025, "INVALID", "hard_depth", None),
]


def stack_xml(load_kg, cube_kg=0.05):
    return f"""
    <mujoco>
      <option timestep="0.00125" integrator="implicitfast"/>
      <default><geom solref="0.0175 1" solimp="0.95 0.9977 0.0003"/></default>
      <worldbody>
        <geom name="floor" type="plane" size="0 0 1"/>
        <body name="cube" pos="0 0 0.025">
          <freejoint/><geom name="cube" type="box" size="0.025 0.025 0.025" mass="{cube_kg}"/>
        </body>
        <body name="load" pos="0 0 0.2">
          <freejoint/><geom name="load" type="box" size="0.15 0.15 0.15" mass="{load_kg}"/>
        </body>
      </worldbody>
    </mujoco>"""


def verdict(world):
    """What must be the same from every source."""
    failure = world["failure"] or {}
    return world["status"], world["seen_flags"], world["frozen"], failure.get("rule")
