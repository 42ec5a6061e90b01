configure_file(
  input: 'before-removal.in',
  output: 'before-removal',
  configuration: {
    'BIN_DIR': get_option('prefix') / get_option('bindir'),
    'HELPER_DIR': helper_dir,
    'SECURE_DIR': secure_dir,
  },
  install_dir: helper_dir,
  install_mode: 'rwxr-xr-x',
)

install_data('completion.bash', rename: 'gpu-adopt', install_dir: get_option('datadir') / 'bash-completion/completions')

subdir('systemd')
