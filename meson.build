project(
  'pam_gpu_adopt', 'c',
  version: '0.2.0',
  meson_version: '>= 0.56',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wconversion', '-Wformat=2', '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes', '-Wvla', '-Wwrite-strings',
    '-ffunction-sections', '-fdata-sections', '-fstack-protector-strong',
  ),
  language: 'c',
)
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
add_project_link_arguments('-Wl,--gc-sections,-z,relro,-z,now', language: 'c')

pam = cc.find_library('pam', has_headers: 'security/pam_modules.h')
bpf = dependency('libbpf')
systemd = dependency('libsystemd')
json = dependency('json-c')

helper_dir = get_option('prefix') / get_option('libexecdir') / 'gpu-adopt'

# libpam searches one directory whatever our prefix is: the one that holds its own modules.
secure_dir = get_option('securedir')
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
foreach dir : ['/usr/lib' / multiarch, '/lib' / multiarch, '/usr/lib64', '/usr/lib']
  if secure_dir == '' and import('fs').exists(dir / 'security/pam_permit.so')
    secure_dir = dir / 'security'
  endif
endforeach
assert(secure_dir != '', 'Cannot find the directory of PAM modules. Name it with -Dsecuredir=DIR.')

config = configuration_data()
config.set_quoted('VERSION', meson.project_version())
config.set_quoted('HELPER_DIR', helper_dir)
config.set_quoted('SECURE_DIR', secure_dir)
config.set_quoted('SRUN', get_option('slurm_prefix') == '' ? 'srun' : get_option('slurm_prefix') / 'bin/srun')
config.set_quoted('COMMAND', get_option('prefix') / get_option('bindir') / 'gpu-adopt')
config.set_quoted('UNIT_DIR', get_option('unitdir'))
config.set10('HAVE_BPF_PROG_LOAD', bpf.version().version_compare('>= 0.7'))
configure_file(output: 'config.h', configuration: config)
includes = include_directories('.', 'lib')

subdir('lib')
subdir('pam_gpu_adopt')
subdir('gpu-adopt')
subdir('man')
subdir('packaging')
if get_option('tests')
  subdir('tests/unit')
endif
if get_option('fuzz')
  subdir('tests/fuzz')
endif
