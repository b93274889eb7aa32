# With libFuzzer's instrumentation these are fuzzers; otherwise they are only compiled.
fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args')
foreach name, target : {
  'binary': ['fuzz_binary.c', 'stream.c'],
  'clip': ['fuzz_clip.c'],
  'lines': ['fuzz_lines.c', 'stream.c'],
  'policy': ['fuzz_policy.c'],
  'query': ['../api/fuzz_query.c'],
}
  uses = [test_dep.partial_dependency(includes: true), wire_dep, api_dep]
  if fuzzing
    executable('fuzz-' + name, target, dependencies: uses, link_args: '-fsanitize=fuzzer')
  else
    static_library('fuzz-' + name, target, dependencies: uses)
  endif
endforeach
