<!-- Briefly deep: a parcel lands, dips past its limit for a few steps, and comes to rest. -->
<mujoco model="drop">
  <option timestep="0.00125" integrator="implicitfast"/>
  <default>
    <geom solref="0.0175 1" solimp="0.95 0.9977 0.0003"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 0.1"/>
    <body name="parcel" pos="0 0 0.45">
      <freejoint/>
      <geom name="parcel" type="box" size="0.05 0.05 0.05" mass="5"/>
    </body>
  </worldbody>
</mujoco>
