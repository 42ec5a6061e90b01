command = executable(
  'gpu-adopt',
  files(
    'census.c',
    'connect.c',
    'doctor.c',
    'enable.c',
    'gpus.c',
    'impact.c',
    'inspect.c',
    'main.c',
    'naming.c',
    'node.c',
    'output.c',
    'relay.c',
    'run.c',
    'servers.c',
    'ssh_config.c',
    'status.c',
    'strays.c',
    'trial.c',
    'use.c',
  ),
  include_directories: includes,
  link_with: lib,
  dependencies: [bpf, json, pam, systemd, cc.find_library('dl')],
  install: true,
)

health_check = configure_file(
  input: 'helpers/health-check.in',
  output: 'health-check',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: helper_dir,
  install_mode: 'rwxr-xr-x',
)

subdir('helpers')
