<!-- A crate starts far under the floor, so its own size says nothing of the depth. -->
<mujoco model="buried">
  <worldbody>
    <geom name="floor" type="plane" size="2 2 0.1"/>
    <body name="crate" pos="0 0 -0.3" euler="20 10 0">
      <freejoint/>
      <geom name="crate" type="box" size="0.05 0.05 0.05"/>
    </body>
  </worldbody>
</mujoco>
