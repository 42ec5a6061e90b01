# These do nothing until the PAM stack is enabled. Each has a name of its own here, since they share a build directory.
foreach source, target : {
  'fence.conf': 'user-runtime-dir@.service.d/gpu-adopt.conf',
  'boot.conf': 'multi-user.target.d/gpu-adopt.conf',
  'gpu-adopt.service': 'gpu-adopt.service',
}
  install_data(
    configure_file(input: source + '.in', output: source, configuration: {'HELPER_DIR': helper_dir}),
    rename: target,
    install_dir: get_option('unitdir'),
  )
endforeach
