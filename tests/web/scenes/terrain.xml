<mujoco model="terrain">
  <!-- A heavy, soft foot sinks into 10 m of rolling ground. -->
  <asset>
    <hfield name="ground" nrow="9" ncol="9" size="5 5 0.9 0.1"
            elevation="6 7 5 3 2 3 6 8 9  5 6 4 2 1 2 5 7 8  3 4 3 2 1 2 3 5 6
                       2 2 2 3 3 2 1 2 4  1 1 3 4 4 3 1 1 2  2 2 4 5 5 3 2 1 1
                       4 3 3 4 4 4 3 2 0  6 5 3 2 3 5 5 3 1  8 6 3 1 2 5 7 5 2"/>
  </asset>
  <worldbody>
    <geom name="ground" type="hfield" hfield="ground" solref="0.1 1"/>
    <body name="foot" pos="2.2 -1.4 0.5">
      <freejoint/>
      <geom name="foot" type="ellipsoid" size="0.11 0.06 0.05" mass="5" solref="0.1 1"/>
    </body>
  </worldbody>
</mujoco>
