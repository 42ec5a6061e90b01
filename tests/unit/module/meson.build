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

# A copy whose calls can be made to fail. libpam's stacks name it, so it has the same name, and a directory of its own.
subdir('failing')
test(
  'test_module_faults',
  executable(
    'test_module_faults', 'test_module_faults.c', '../pbs/mom.c',
    link_with: rig,
    dependencies: [in_image, pam, dl],
  ),
  env: {'MODULE': failing_module.full_path()},
  depends: failing_module,
  timeout: 300,
)
test('module_calls_are_injected', find_program('check_injected.sh'), args: [module, failing_module])

test('module_exports', find_program('check_binary.sh'), args: ['exports', module])
# A sanitizer brings libraries of its own.
if get_option('b_sanitize') == 'none'
  test('module_libraries', find_program('check_binary.sh'), args: ['libraries', module])
endif
