# scripts/package builds this. It uses no distribution's own macros, so that any rpmbuild can.
#   --without slurm               leaves out the package of slurm-query
#   --define 'slurm_prefix DIR'   names a Slurm that no package installed
%bcond_without slurm

%global helpers %{_libexecdir}/gpu-adopt
%global units %{_prefix}/lib/systemd/system
%global policy %{_datadir}/selinux/packages/gpu_adopt.pp
%if %{defined slurm_prefix}
%global __requires_exclude ^libslurm
%global __brp_check_rpaths %{nil}
%endif

Name:           pam_gpu_adopt
Version:        0.2.0
Release:        1%{?dist}
Summary:        PAM module that confines SSH logins to the user's job and its GPUs
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  meson >= 0.56
BuildRequires:  pam-devel
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libbpf)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  scdoc
BuildRequires:  selinux-policy-devel
%if %{with slurm} && %{undefined slurm_prefix}
BuildRequires:  slurm-devel
%endif

Requires:       diffutils
Requires:       pam
Requires:       (%{name}-selinux = %{version}-%{release} if selinux-policy-targeted)
Requires(preun): coreutils findutils gawk grep
Recommends:     %{name}-slurm-query

%description
pam_gpu_adopt makes an SSH login to a compute node part of the user's Slurm or
PBS job: same GPUs, same CPU and memory limits, same end. It admits a login
only after the kernel has confirmed that no other GPU opens.

Installing it changes no login. "gpu-adopt enable" turns it on, and
"gpu-adopt doctor" checks the node.

%if %{with slurm}
%package slurm-query
Summary:        Helper through which pam_gpu_adopt asks slurmctld about a job

%description slurm-query
Where Slurm puts no device filter on a job, this program tells pam_gpu_adopt
which GPUs are the job's. It alone links libslurm. It is a package of its own
so that an upgrade of Slurm never removes the PAM module.
%endif

%package selinux
Summary:        SELinux policy for pam_gpu_adopt
BuildArch:      noarch
Requires(post): policycoreutils selinux-policy-targeted
Requires(postun): policycoreutils

%description selinux
Lets sshd and cron do what pam_gpu_adopt needs of them.

%prep
%setup -q

%build
%{?set_build_flags}
meson setup --buildtype=plain --prefix=%{_prefix} --libexecdir=%{_libexecdir} --mandir=%{_mandir} \
    -Dsecuredir=%{_libdir}/security -Dunitdir=%{units} -Dman=enabled -Dslurm_prefix='%{?slurm_prefix}' \
    -Dlibslurm=%{?with_slurm:enabled}%{!?with_slurm:disabled} build
meson compile -C build
make -C packaging/selinux -f %{_datadir}/selinux/devel/Makefile gpu_adopt.pp

%install
DESTDIR=%{buildroot} meson install -C build --no-rebuild
install -D -m 644 packaging/selinux/gpu_adopt.pp %{buildroot}%{policy}

%post
[ ! -d /run/systemd/system ] || systemctl daemon-reload || :

%preun
# An upgrade leaves the PAM stack alone: rpm puts each file in place in one step.
[ "$1" -gt 0 ] || %{helpers}/before-removal

%postun
[ "$1" -gt 0 ] || [ ! -d /run/systemd/system ] || systemctl daemon-reload || :

%post selinux
semodule --priority=200 --install=%{policy}

%posttrans selinux
# The files may have been unpacked before the policy knew them.
restorecon -Ri %{helpers} /run/gpu-adopt || :

%postun selinux
if [ "$1" -eq 0 ]; then
    semodule --priority=200 --remove=gpu_adopt && restorecon -Ri %{helpers} /run/gpu-adopt || :
fi

%files
%license LICENSE
%doc README.md CHANGELOG.md SECURITY.md docs pam.d-example sshd_config.example packaging/ansible
%{_bindir}/gpu-adopt
%{_libdir}/security/pam_gpu_adopt.so
%{helpers}
%{units}/gpu-adopt.service
%{units}/*.d/gpu-adopt.conf
%{_datadir}/bash-completion/completions/gpu-adopt
%{_mandir}/man[158]/*
%if %{with slurm}
%exclude %{helpers}/slurm-query

%files slurm-query
%license LICENSE
%dir %{helpers}
%{helpers}/slurm-query
%endif

%files selinux
%license LICENSE
%{policy}

%changelog
* Mon Jan 04 2027 The pam_gpu_adopt authors - 0.2.0-1
- The first packaged release
