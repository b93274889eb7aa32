executable('bench-step', 'step.c', dependencies: mujoco_dep)
