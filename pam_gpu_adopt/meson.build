module_sources = files('allowance.c', 'fence_only.c', 'module.c', 'penalty.c', 'report.c')
module_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map']

module = shared_library(
  'pam_gpu_adopt', module_sources,
  name_prefix: '',
  include_directories: includes,
  link_with: lib,
  link_args: module_link_args,
  dependencies: pam,
  install: true,
  install_dir: secure_dir,
)
