command = executable(
  'gpu-adopt',
  files(
    'enable.c',
    'impact.c',
    'main.c',
    'node.c',
    'output.c',
    'status.c',
  ),
  include_directories: includes,
  link_with: lib,
  dependencies: [bpf, json],
  install: true,
)

subdir('helpers')
