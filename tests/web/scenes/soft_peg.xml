<mujoco model="soft_peg">
  <!-- A 12 mm peg with 0.1 mm of room on each side, pushed into walls that are too soft. -->
  <option timestep="0.001" integrator="implicitfast" cone="elliptic"/>
  <default><geom solref="0.002 1" solimp="0.95 0.95 0.001" friction="0.2"/></default>
  <worldbody>
    <site name="origin" size="0.001"/>
    <geom name="seat" type="plane" size="0.02 0.02 0.01"/>
    <replicate count="24" euler="0 0 15">
      <geom name="wall" type="box" size="0.002 0.0011 0.01" pos="0.0081 0 0.01"/>
    </replicate>
    <body name="peg" pos="0 0 0.02">
      <freejoint/>
      <geom name="peg" type="cylinder" size="0.006 0.02" density="7850"/>
      <site name="top" pos="0 0 0.02" size="0.001"/>
    </body>
  </worldbody>
  <actuator><motor site="top" refsite="origin" gear="1 0 0 0 0 0"/></actuator>
  <keyframe><key ctrl="10"/></keyframe>
</mujoco>
