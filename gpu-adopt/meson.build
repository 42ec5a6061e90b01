command = executable(
  'gpu-adopt',
  files(
    'census.c',
    'connect.c',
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
  dependencies: [bpf, json, systemd],
  install: true,
)

subdir('helpers')
