<!-- Failing: a 500 kg load drives a 50 g cube into the floor. -->
<mujoco model="stack">
  <option timestep="0.00125" integrator="implicitfast"/>
  <default>
    <geom type="box" solref="0.0175 1" solimp="0.95 0.9977 0.0003"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 0.1"/>
    <body name="cube" pos="0 0 0.025">
      <freejoint/>
      <geom name="cube" size="0.025 0.025 0.025" mass="0.05"/>
    </body>
    <body name="load" pos="0 0 0.2">
      <freejoint/>
      <geom name="load" size="0.15 0.15 0.15" mass="500"/>
    </body>
  </worldbody>
</mujoco>
