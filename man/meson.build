scdoc = find_program('scdoc', native: true, required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

foreach page : ['gpu-adopt.1', 'gpu-adopt.conf.5', 'pam_gpu_adopt.8']
  custom_target(
    page,
    input: page + '.scd',
    output: page,
    command: ['sh', '-c', '"$0" <"$1"', scdoc, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
