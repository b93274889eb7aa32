<!-- Failing now and then: with noise, the faster balls go through the panel and the rest bounce. -->
<mujoco model="throw">
  <option timestep="0.002" gravity="0 0 0"/>
  <default>
    <geom solref="0.004 1"/>
  </default>
  <worldbody>
    <geom name="panel" type="box" size="0.002 1 1" pos="0.1 0 0"/>
    <body name="ball">
      <joint type="slide" axis="1 0 0"/>
      <geom name="ball" size="0.005" mass="0.02"/>
    </body>
  </worldbody>
  <keyframe>
    <key name="thrown" qvel="4"/>
  </keyframe>
</mujoco>
