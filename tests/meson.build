# Linking a layer whole against only what it may use fails if it reaches any further.
if get_option('b_sanitize') == 'none'
  foreach name, layer : layers
    shared_library('layer-' + name, link_whole: layer[0], dependencies: layer[1])
  endforeach
endif

test_dep = declare_dependency(
  dependencies: dependency('criterion'),
  include_directories: include_directories('.'),
  compile_args: [
    '-DSOURCE_DIR="@0@"'.format(meson.project_source_root()),
    '-DBUILD_DIR="@0@"'.format(meson.project_build_root()),
  ],
)

foreach folder : ['base', 'health', 'wire', 'client', 'outcomes', 'store', 'api', 'daemon',
                  'geometry', 'described', 'collect', 'args', 'cli', 'fuzz']
  subdir(folder)
endforeach
if have_mujoco
  subdir('mujoco')
  subdir('inspect')
  subdir('bench')
endif
