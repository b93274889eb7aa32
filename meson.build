project('simhealth', 'c',
  version: '0.2.0',
  meson_version: '>=1.0.1',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
if host_machine.endian() != 'little'
  error('frames are judged straight from little-endian wire bytes')
endif

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSIMHEALTH_VERSION="@0@"'.format(meson.project_version()),
  # A fused multiply-add would let client and daemon round a verdict differently.
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fvisibility=hidden',
  # These two let src/python/step_path.ld put the code of a step together.
  '-ffunction-sections', '-fno-plt',
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wvla',
  language: 'c',
)

threads_dep = dependency('threads')

# Each folder defines NAME_dep from only the layers it may use, and lists its library here.
layers = {}

subdir('src/base')
subdir('src/health')
subdir('src/wire')
subdir('src/client')
subdir('src/geometry')
subdir('src/clip')
subdir('src/engines/described')
subdir('src/inspect')
subdir('src/collect')
subdir('src/simulation')
subdir('src/remedy')
if get_option('service')
  subdir('src/args')
  subdir('src/manual')
  subdir('src/web')
  subdir('src/outcomes')
  subdir('migrations')
  subdir('src/store')
  subdir('src/fleet')
  subdir('src/api')
  subdir('src/daemon')
  subdir('src/engines/mujoco')
  subdir('src/cli')
  subdir('deploy')
endif
if get_option('python')
  subdir('src/python')
endif
if get_option('tests')
  subdir('examples')
  subdir('tests')
endif
