cmocka = dependency('cmocka')

subdir('pam')
