<mujoco model="press">
  <!-- A servo drives a roller into a stone, which is a mesh. -->
  <option integrator="implicitfast"/>
  <asset><mesh name="stone" builtin="sphere" params="1" scale=".06 .045 .05"/></asset>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 .1"/>
    <geom name="stone" type="mesh" mesh="stone" pos="0 0 .05"/>
    <body name="arm" pos="-.1 0 .06">
      <joint name="reach" type="slide" axis="1 0 0" damping="300"/>
      <geom name="roller" type="cylinder" size=".025 .02" euler="90 0 0" mass=".1"/>
      <geom name="handle" type="capsule" fromto="-.02 0 0 -.12 0 .04" size=".008" mass=".1"/>
    </body>
  </worldbody>
  <actuator><position joint="reach" kp="5000"/></actuator>
  <keyframe><key ctrl=".09"/></keyframe>
</mujoco>
