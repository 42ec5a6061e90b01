dl = cc.find_library('dl')
failing_module = shared_library(
  'pam_gpu_adopt', module_sources, '../stand_ins.c', 'calls.c', 'pretend_kernel.c',
  name_prefix: '',
  c_args: [in_scratch, '-U_FORTIFY_SOURCE'],
  include_directories: includes,
  link_with: scratch_lib,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  dependencies: [pam, dl],
)
