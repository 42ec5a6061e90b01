clinic = static_library('clinic', 'clinic.c', '../node.c', '../pam/scratch.c', dependencies: [image, json, pam])

foreach name : ['test_doctor_node', 'test_doctor_pam', 'test_doctor_report', 'test_doctor_slurm']
  test(
    name,
    executable(name, name + '.c', link_with: [clinic, lib], dependencies: [image, json, pam, bpf]),
    env: {'GPU_ADOPT': command.full_path()},
    depends: command,
    timeout: 300,
  )
endforeach

test('doctor_ids', find_program('check_ids.sh'), args: meson.project_source_root())
test('health_check', find_program('test_health_check.sh'), args: health_check)
