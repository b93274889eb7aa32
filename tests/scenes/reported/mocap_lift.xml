<!-- Fingers hung directly on a mocap body have no velocity, so friction never lifts the block that they squeeze. -->
<mujoco>
  <option integrator="implicitfast" cone="elliptic" impratio="10"/>
  <default><joint type="slide" damping="20" armature=".5"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 .1"/>
    <body name="hand" pos="0 0 .05" mocap="true">
      <body pos="-.025 0 0"><joint name="left" axis="1 0 0"/><geom name="left_pad" type="box" size=".005 .015 .015" mass=".5"/></body>
      <body pos=".025 0 0"><joint name="right" axis="-1 0 0"/><geom name="right_pad" type="box" size=".005 .015 .015" mass=".5"/></body>
    </body>
    <body name="block" pos="0 0 .04">
      <freejoint/>
      <geom name="block" type="box" size=".02 .02 .04" mass=".2"/>
    </body>
  </worldbody>
  <actuator><position joint="left" kp="500"/><position joint="right" kp="500"/></actuator>
  <keyframe><key ctrl=".02 .02"/></keyframe>
</mujoco>
