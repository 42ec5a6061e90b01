helpers = {
  'connect-agent': ['connect_agent.c'],
  'fence-user': ['fence_user.c'],
  'find-source': ['find_source.c'],
  'pbs-hook': ['pbs_hook.c'],
  'prepare-node': ['prepare_node.c'],
  'prepare-job': ['prepare_job.c'],
  'watch-job': ['watch_job.c'],
  'slurm-hook': ['slurm_hook.c', 'slurm_prolog.c', 'slurm_task_prolog.c'],
}
foreach name, sources : helpers
  executable(
    name, sources,
    include_directories: includes,
    link_with: lib,
    dependencies: [bpf, systemd],
    install: true,
    install_dir: helper_dir,
  )
endforeach

foreach source, name : {'pbs_hook.py': 'pbs-hook.py', 'pbs_hook.qmgr': 'pbs-hook.qmgr'}
  configure_file(input: source, output: name, configuration: {'HELPER_DIR': helper_dir}, install_dir: helper_dir)
endforeach

slurm_prefix = get_option('slurm_prefix')
slurm_dirs = slurm_prefix == '' ? [] : [slurm_prefix / 'lib', slurm_prefix / 'lib64']
slurm_includes = slurm_prefix == '' ? [] : [include_directories(slurm_prefix / 'include', is_system: true)]
slurm = cc.find_library(
  'slurm',
  dirs: slurm_dirs,
  has_headers: 'slurm/slurm.h',
  header_include_directories: slurm_includes,
  required: get_option('libslurm'),
)
if slurm.found()
  executable(
    'slurm-query', 'slurm_query.c',
    include_directories: [includes, slurm_includes],
    link_with: lib,
    dependencies: slurm,
    install: true,
    install_dir: helper_dir,
    install_rpath: ':'.join(slurm_dirs),
  )
else
  warning('libslurm was not found. Where Slurm does not limit devices itself, logins will open no GPU.')
endif
