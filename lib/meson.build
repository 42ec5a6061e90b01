# A program takes from the archive only the files that it calls. The module calls none that needs more than libc.
lib_sources = files(
  'base/deadline.c',
  'base/error.c',
  'base/file.c',
  'base/list.c',
  'base/process.c',
  'base/program.c',
  'base/text.c',
  'login/settings.c',
)
subdir('doctor')

lib = static_library(
  'gpu-adopt', lib_sources,
  include_directories: includes,
  dependencies: bpf.partial_dependency(compile_args: true),
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
