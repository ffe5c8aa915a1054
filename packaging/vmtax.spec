# `make rpm` builds this. It gives the version, and the archive of the source.
Name:           vmtax
Version:        %{vmtax_version}
Release:        1%{?dist}
Summary:        Measures what CPU-vulnerability mitigations cost KVM guests
License:        MIT
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  lowdown
%if 0%{?suse_version}
BuildRequires:  glibc-devel-static
%else
BuildRequires:  glibc-static
%endif
BuildRequires:  pkgconfig(gio-unix-2.0) >= 2.68
BuildRequires:  pkgconfig(icu-i18n)
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libpcre2-8)
BuildRequires:  pkgconfig(libssh)
BuildRequires:  pkgconfig(libvirt)
BuildRequires:  pkgconfig(libxml-2.0)
BuildRequires:  pkgconfig(sqlite3)

# A controller of lab hosts needs none of these but ssh.
Recommends:     e2fsprogs
Recommends:     libvirt-daemon-driver-qemu
Recommends:     libvirt-daemon-driver-storage-core
Recommends:     openssh-clients
Suggests:       kexec-tools

%description
vmtax boots a pinned guest through libvirt, switches the host between
mitigation settings, runs benchmarks in the guest, and reports each setting's
cost with a confidence interval. A separate guardian process puts the host's
protection back, even if vmtax is killed.

%prep
%autosetup

%build
make %{?_smp_mflags} all manuals CFLAGS='%{optflags}'

# The timer is not enabled, since enabling it is the consent to change the host.
%install
make install-built CFLAGS='%{optflags}' DESTDIR=%{buildroot} PREFIX=%{_prefix}

%files
%license LICENSE
%{_bindir}/vmtax
%{_bindir}/vmtax-nightly
%{_prefix}/libexec/vmtax
%{_prefix}/lib/systemd/system/vmtax-nightly@.*
%{_datadir}/bash-completion/completions/vmtax
%{_datadir}/vmtax
%{_mandir}/man1/vmtax*.1*
%{_mandir}/man5/vmtax*.5*
%doc %{_datadir}/doc/vmtax
