<mujoco model="peg">
  <!-- A steel peg, 12 mm by 40 mm, in a bore that is 12.2 mm wide and 20 mm deep. -->
  <option timestep="0.0003125" integrator="implicitfast" cone="elliptic" ccd_tolerance="1e-9"/>
  <default>
    <!-- The shortest time constant that this step allows, and 2e6 N/m for each contact point. -->
    <geom solref="0.000625 1" solimp="0.95454 0.95454 0.001" friction="0.2"/>
  </default>
  <worldbody>
    <site name="origin" size="0.001"/>
    <geom name="seat" type="plane" size="0.02 0.02 0.01"/>
    <!-- MuJoCo collides only convex shapes, so the bore is 72 flat staves: round to 6 micrometres. -->
    <replicate count="72" euler="0 0 5">
      <geom name="wall" type="box" size="0.002 0.0004 0.01" pos="0.0081 0 0.01"/>
    </replicate>
    <body name="peg" pos="0 0 0.02">
      <freejoint/>
      <geom name="peg" type="cylinder" size="0.006 0.02" density="7850"/>
      <site name="top" pos="0 0 0.02" size="0.001"/>
    </body>
  </worldbody>
  <actuator>
    <motor name="push_x" site="top" refsite="origin" gear="1 0 0 0 0 0"/>
    <motor name="push_y" site="top" refsite="origin" gear="0 1 0 0 0 0"/>
  </actuator>
  <keyframe>
    <key name="push" ctrl="5 0"/>
  </keyframe>
</mujoco>
