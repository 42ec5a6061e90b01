scratch_module = shared_library(
  'pam_gpu_adopt', module_sources, 'stand_ins.c',
  name_prefix: '',
  c_args: in_scratch,
  include_directories: includes,
  link_with: scratch_lib,
  link_args: module_link_args,
  dependencies: pam,
)

rig = static_library('rig', 'rig.c', dependencies: [in_image, pam])
foreach name : ['test_module_jobs', 'test_module_policy']
  test(
    name,
    executable(name, name + '.c', link_with: rig, dependencies: [in_image, pam]),
    env: {'MODULE': scratch_module.full_path()},
    depends: scratch_module,
    timeout: 120,
  )
endforeach

test('module_exports', find_program('check_binary.sh'), args: ['exports', module])
# A sanitizer brings libraries of its own.
if get_option('b_sanitize') == 'none'
  test('module_libraries', find_program('check_binary.sh'), args: ['libraries', module])
endif
