foreach name, sources : {
  'test_choosing': files('../../../gpu-adopt/naming.c'),
  'test_fence': [],
}
  test(
    name,
    executable(
      name, name + '.c', sources,
      include_directories: include_directories('../../../gpu-adopt'),
      dependencies: [in_image, systemd],
    ),
  )
endforeach
