pam_scratch = static_library(
  'pam_scratch', 'scratch.c',
  dependencies: [image, pam],
)

foreach name : ['test_pam_stack', 'test_pam_walk', 'test_pam_enable', 'test_pam_disable']
  test(
    name,
    executable(name, name + '.c', link_with: [pam_scratch, lib], dependencies: [image, pam]),
    env: {'GPU_ADOPT': command.full_path()},
    depends: command,
    timeout: 120,
  )
endforeach
