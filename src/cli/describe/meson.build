describe = executable('describe', 'describe.c', dependencies: cli_dep)
foreach format, place : {
  'man': ['simhealth.1', get_option('mandir') / 'man1'],
  'bash': ['simhealth', get_option('datadir') / 'bash-completion/completions'],
  'zsh': ['_simhealth', get_option('datadir') / 'zsh/vendor-completions'],
}
  custom_target(output: place[0], command: [describe, format], capture: true,
    install: true, install_dir: place[1])
endforeach
