lib_sources += files(
  'pam_line.c',
  'pam_stack.c',
)
