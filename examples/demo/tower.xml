<!-- Healthy: three blocks stand on one another. -->
<mujoco model="tower">
  <option timestep="0.001" integrator="implicitfast"/>
  <default>
    <geom type="box" solref="0.005 1"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 0.1"/>
    <body name="base" pos="0 0 0.05">
      <freejoint/>
      <geom name="base" size="0.08 0.08 0.05" mass="1"/>
    </body>
    <body name="middle" pos="0 0 0.14">
      <freejoint/>
      <geom name="middle" size="0.06 0.06 0.04" mass="0.5"/>
    </body>
    <body name="top" pos="0 0 0.21">
      <freejoint/>
      <geom name="top" size="0.04 0.04 0.03" mass="0.2"/>
    </body>
  </worldbody>
</mujoco>
