assert(cc.get_id() == 'clang', 'The fuzz targets need clang: set CC=clang.')

sanitize = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
fuzz_in_scratch = '-DSYSTEM_ROOT="."'
fuzz_lib = static_library(
  'gpu-adopt-fuzz', lib_sources, 'fuzz.c',
  c_args: [sanitize, '-fsanitize=fuzzer-no-link', '-U_FORTIFY_SOURCE', fuzz_in_scratch],
  include_directories: includes,
  dependencies: bpf.partial_dependency(compile_args: true),
)

# So many runs take a few seconds.
foreach name, runs : {
  'allocation': 400000,
  'cgroup_text': 240000,
  'choosing': 80000,
  'gpu_driver': 2000,
  'hostlist': 80000,
  'pam_stack': 8000,
  'pbs_job_file': 60000,
  'pbs_text': 20000,
  'record': 240000,
  'settings': 40000,
  'slurm_config': 8000,
  'sshd_config': 8000,
  'state_files': 2000,
  'step_replies': 160000,
}
  target = executable(
    'fuzz_' + name, 'fuzz_' + name + '.c',
    c_args: [sanitize, '-fsanitize=fuzzer', fuzz_in_scratch],
    link_args: [sanitize, '-fsanitize=fuzzer'],
    include_directories: includes,
    link_with: fuzz_lib,
    dependencies: systemd,
  )
  test(
    'fuzz_' + name, find_program('run.sh'),
    args: [target, meson.current_source_dir() / 'seeds' / name, '-seed=1', '-runs=@0@'.format(runs)],
    suite: 'fuzz',
    timeout: 120,
  )
endforeach
