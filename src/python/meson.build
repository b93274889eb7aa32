python = import('python').find_installation(pure: false)

native_uses = [remedy_dep, python.dependency().as_system()]
native_lib = static_library('native',
  'native/divert.c', 'native/episodes.c', 'native/episode_ends.c', 'native/step_results.c', 'native/fix.c',
  'native/engine.c', 'native/frames.c', 'native/gauges.c',
  'native/inspect.c', 'native/loader.c', 'native/replay.c',
  'native/run.c', 'native/saved_states.c', 'native/scratch.c', 'native/screen.c', 'native/step.c', 'native/views.c',
  'native/history.c', 'native/reals.c', 'native/world.c',
  c_args: '-DPy_LIMITED_API=0x030b0000', dependencies: native_uses)

step_path = '-Wl,-T,' + meson.current_source_dir() / 'step_path.ld'
extension_options = {
  # The library's public functions are not an extension's to export.
  'link_args': ['-Wl,--exclude-libs,ALL', cc.get_supported_link_arguments(step_path)],
  'link_depends': files('step_path.ld'),
  'limited_api': '3.11',
  'install': true,
  'install_tag': 'python-runtime',
}
if meson.version().version_compare('>=1.3.0')
  subdir('simhealth')
  if get_option('service')
    subdir('simhealth_programs')
  endif
else
  error('the Python package needs Meson 1.3 or later')
endif
