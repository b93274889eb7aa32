native_sources = files(
  'native/engine.c', 'native/frames.c', 'native/inspect.c', 'native/module.c', 'native/replay.c',
  'native/run.c', 'native/step.c', 'native/views.c')
subdir('simhealth')
