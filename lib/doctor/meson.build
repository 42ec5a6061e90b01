lib_sources += files(
  'finding.c',
  'pam_block.c',
  'pam_file.c',
  'pam_line.c',
  'pam_person.c',
  'pam_plan.c',
  'pam_review.c',
  'pam_stack.c',
  'pam_walk.c',
)
