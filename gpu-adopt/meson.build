command = executable(
  'gpu-adopt',
  files(
    'census.c',
    'enable.c',
    'gpus.c',
    'impact.c',
    'inspect.c',
    'main.c',
    'node.c',
    'output.c',
    'run.c',
    'status.c',
    'strays.c',
    'trial.c',
  ),
  include_directories: includes,
  link_with: lib,
  dependencies: [bpf, json],
  install: true,
)

subdir('helpers')
