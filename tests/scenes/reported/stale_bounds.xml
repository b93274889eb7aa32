<!-- A platform grown at run time keeps its old collision bounds, so a ball falls through the new part. -->
<mujoco>
  <worldbody>
    <geom name="floor" type="plane" size="2 2 .1"/>
    <geom name="platform" type="box" pos="0 0 .3" size=".05 .05 .05"/>
    <body name="ball" pos=".3 0 .38">
      <freejoint/>
      <geom name="ball" size=".03" mass=".1"/>
    </body>
  </worldbody>
</mujoco>
