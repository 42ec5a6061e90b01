pam_scratch = static_library(
  'pam_scratch', 'scratch.c',
  include_directories: includes,
  dependencies: [cmocka, pam],
)

foreach name : ['test_pam_stack', 'test_pam_walk', 'test_pam_enable', 'test_pam_disable']
  test(
    name,
    executable(name, name + '.c', include_directories: includes, link_with: [pam_scratch, lib], dependencies: [cmocka, pam]),
    env: {'GPU_ADOPT': command.full_path()},
    depends: command,
    timeout: 120,
  )
endforeach
