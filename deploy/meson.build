install_data('simhealthd.service', install_dir: 'lib/systemd/system')
foreach folder : ['grafana', 'prometheus']
  install_subdir(folder, install_dir: get_option('datadir') / 'simhealth')
endforeach
# An example only: installing again must not overwrite an operator's settings.
install_data('simhealthd.conf', install_dir: get_option('datadir') / 'simhealth')
