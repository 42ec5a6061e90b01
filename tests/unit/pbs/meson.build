mom = static_library('mom', 'mom.c', '../node.c', dependencies: in_image)

foreach name : ['test_pbs_gpus', 'test_pbs_jobs', 'test_pbs_text']
  test(
    name,
    executable(name, name + '.c', link_with: mom, dependencies: in_image),
    env: {'PBS_SAMPLES': meson.project_source_root() / '../shared/samples/pbs'},
    timeout: 120,
  )
endforeach

test(
  'test_doctor_pbs',
  executable('test_doctor_pbs', 'test_doctor_pbs.c', 'mom.c', link_with: [clinic, lib], dependencies: [image, json, pam, bpf]),
  env: {'GPU_ADOPT': command.full_path()},
  depends: command,
  timeout: 300,
)
