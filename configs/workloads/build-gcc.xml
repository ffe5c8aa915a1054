<?xml version="1.0" encoding="UTF-8"?>
<workload name="build-gcc" class="parallel" title="Compiling GCC">
  <packages>gcc-12-source gcc libc6-dev make xz-utils</packages>
  <fail-on pattern="^make(\[\d+\])?: \*\*\*"/>
  <!-- A part of a real build has too few files to keep a large guest busy. So at the two smaller
       sizes each CPU compiles the same file again and again, and the rate is reported. -->
  <reference studies="taa">Timed GCC Compilation: Time To Compile</reference>

  <size name="smoke" title="only libiberty's md5.c" time-limit="2m" typical="1s">
    <install name="build-gcc">
      tar -xf /usr/src/gcc-12/gcc-12*.tar.xz --strip-components=2 --wildcards \
        '*/libiberty/md5.c' '*/include/md5.h' '*/include/ansidecl.h'
    </install>
    <file name="job" executable="true">
      #!/bin/sh -eu
      exec gcc -DSTDC_HEADERS -c /opt/vmtax/build-gcc/md5.c -o "$1.o"
    </file>
    <command>vmtax-agent bench copies threads=${threads} seconds=0.1</command>
    <metric name="files" unit="files/s" better="higher" pattern="^jobs-per-s (\S+)$"/>
    <check>test -s 0.o</check>
  </size>

  <size name="standard" title="libcpp's expr.cc on each CPU" typical="11s" scratch="128M">
    <packages>g++</packages>
    <install name="build-gcc">
      mkdir source
      tar -xf /usr/src/gcc-12/gcc-12*.tar.xz -C source --strip-components=1 \
        --wildcards --no-wildcards-match-slash '*/libcpp' '*/include' '*/config*' \
        '*/depcomp' '*/install-sh' '*/missing' '*/mkinstalldirs' '*/move-if-change' \
        '*/gcc/BASE-VER' '*/gcc/config/i386/cpuid.h'
      mkdir -p build/libcpp
      env -C build/libcpp "$PWD/source/libcpp/configure" -q
    </install>
    <!-- A fresh guest would otherwise spend part of the sample reading the compiler from disk. -->
    <prepare>./job 0</prepare>
    <!-- The flags are those of libcpp's makefile, but for its warnings. -->
    <file name="job" executable="true">
      #!/bin/sh -eu
      cd /opt/vmtax/build-gcc
      exec g++ -g -O2 -fno-exceptions -fno-rtti -Wno-narrowing -Ibuild/libcpp -Isource/include \
        -Isource/libcpp/include -c source/libcpp/expr.cc -o "${scratch}/$1.o"
    </file>
    <command>vmtax-agent bench copies threads=${threads} seconds=10</command>
    <metric name="files" unit="files/s" better="higher" pattern="^jobs-per-s (\S+)$"/>
    <check>test -s 0.o</check>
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
    <metric name="time" unit="s" better="lower" wall-time="true"/>
    <check>test -e compare -a -x gcc/cc1plus</check>
  </size>
</workload>
