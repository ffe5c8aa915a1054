<?xml version="1.0" encoding="UTF-8"?>
<workload name="build-gcc" class="parallel" title="Compiling GCC">
  <packages>gcc-12-source gcc libc6-dev make xz-utils</packages>
  <fail-on pattern="^make(\[\d+\])?: \*\*\*"/>
  <metric name="time" unit="s" better="lower" wall-time="true"/>
  <reference studies="taa">Timed GCC Compilation: Time To Compile</reference>

  <size name="smoke" title="only libiberty's md5.c" time-limit="2m" typical="1s">
    <install name="build-gcc">
      tar -xf /usr/src/gcc-12/gcc-12*.tar.xz --strip-components=2 --wildcards \
        '*/libiberty/md5.c' '*/include/md5.h' '*/include/ansidecl.h'
    </install>
    <command>make -s -j${threads} VPATH=/opt/vmtax/build-gcc CC=gcc CPPFLAGS=-DSTDC_HEADERS md5.o</command>
    <check>test -s md5.o</check>
  </size>

  <size name="standard" title="only libiberty and libcpp" typical="8s" scratch="64M">
    <packages>g++</packages>
    <install name="build-gcc">
      mkdir source
      tar -xf /usr/src/gcc-12/gcc-12*.tar.xz -C source --strip-components=1 \
        --wildcards --no-wildcards-match-slash '*/libiberty' '*/libcpp' '*/include' '*/config*' \
        '*/depcomp' '*/install-sh' '*/missing' '*/mkinstalldirs' '*/move-if-change' \
        '*/gcc/BASE-VER' '*/gcc/config/i386/cpuid.h'
      for library in libiberty libcpp; do
        mkdir -p build/$library
        env -C build/$library "$PWD/source/$library/configure" -q
      done
    </install>
    <file name="Makefile">
      .PHONY: all libiberty libcpp
      all: libcpp libiberty
      libiberty libcpp: ; $(MAKE) -C $@
    </file>
    <!-- With new times, make would configure again. -->
    <setup>cp -r --preserve=timestamps /opt/vmtax/build-gcc/build/. .</setup>
    <!-- A fresh guest would otherwise spend part of the sample reading the compiler from disk. -->
    <prepare shell="sh">
      find /usr/lib/gcc /usr/include /opt/vmtax/build-gcc -type f -exec cat {} + >/dev/null
    </prepare>
    <command>make -s -j${threads}</command>
    <fail-on pattern="^(checking |config\.status: )"/>
    <check>test -s libiberty/libiberty.a -a -s libcpp/libcpp.a</check>
  </size>

  <size name="full" title="a three-stage bootstrap" time-limit="24h" typical="1h" scratch="12G">
    <packages>bison flex g++ libgmp-dev libmpc-dev libmpfr-dev patch</packages>
    <!-- Debian empties the manuals, and has a patch that lets the build pass without them. -->
    <install name="build-gcc">
      tar -xf /usr/src/gcc-12/gcc-12*.tar.xz --strip-components=1
      patch -s -p2 -i /usr/src/gcc-12/debian/patches/gcc-gfdl-build.diff
    </install>
    <setup>/opt/vmtax/build-gcc/configure -q --disable-multilib --enable-checking=release</setup>
    <!-- The build prints more than a sample keeps. -->
    <command shell="sh"><![CDATA[
      make -s -j"$threads" MAKEINFO=true >log 2>&1 || { tail -n 100 log; exit 1; }
    ]]></command>
    <check>test -e compare -a -x gcc/cc1plus</check>
  </size>
</workload>
