cmocka = dependency('cmocka')

image = declare_dependency(
  link_with: static_library('image', 'image.c', include_directories: includes, dependencies: cmocka),
  include_directories: [includes, include_directories('.')],
  dependencies: cmocka,
)

# The library again, with its state, settings and helpers below the working directory.
in_scratch = '-DSYSTEM_ROOT="."'
scratch_lib = static_library(
  'gpu-adopt-scratch', lib_sources,
  c_args: [in_scratch, '-U_FORTIFY_SOURCE'], # a fortified call would get past the tests' own definition of it
  include_directories: includes,
  dependencies: bpf.partial_dependency(compile_args: true),
  pic: true,
)
in_image = declare_dependency(compile_args: in_scratch, dependencies: [image, declare_dependency(link_with: scratch_lib), bpf])

foreach name, helpers : {
  'allocation': [],
  'base': [],
  'cgroup': [],
  'filter': [],
  'gpu_access': ['node.c'],
  'gpu_numbers': ['node.c'],
  'limits': [],
  'record': [],
  'settings': [],
  'slurm_config': [],
  'stepd': [],
  'steps': [],
}
  test('test_' + name, executable('test_' + name, 'test_' + name + '.c', helpers, dependencies: in_image), timeout: 120)
endforeach

subdir('login')
subdir('module')
subdir('pam')
subdir('doctor')
subdir('pbs')
