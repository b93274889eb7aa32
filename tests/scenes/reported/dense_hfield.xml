<!-- A heightfield much finer than the foot on it hits the limit of contacts per pair, so the foot sinks through flat ground (before MuJoCo 4.1). -->
<mujoco>
  <asset><hfield name="ground" nrow="120" ncol="120" size=".5 .5 .05 .1"/></asset>
  <worldbody>
    <geom name="ground" type="hfield" hfield="ground"/>
    <body name="foot" pos=".013 .021 .02">
      <freejoint/>
      <geom name="foot" type="box" size=".11 .06 .02" mass="5"/>
    </body>
  </worldbody>
</mujoco>
