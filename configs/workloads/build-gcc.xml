<?xml version="1.0" encoding="UTF-8"?>
<workload name="build-gcc" class="parallel" title="Compiling GCC">
  <packages>gcc libc6-dev make xz-utils</packages>
  <!-- The source comes from no binary package, so its version is in the name of its description. -->
  <version pattern="gcc-\d+_(\S+)\.dsc">ls /opt/vmtax/build-gcc</version>
  <fail-on pattern="^make(\[\d+\])?: \*\*\*"/>
  <!-- A part of a real build has too few files to keep a large guest busy. So at the two smaller
       sizes each CPU compiles the same file again and again, and the rate is reported. -->
  <reference studies="taa">Timed GCC Compilation: Time To Compile</reference>

  <size name="smoke" title="only libiberty's md5.c" time-limit="2m" typical="1s">
    <install name="build-gcc" sources="gcc">
      tar -xf ./*.orig.tar.* --strip-components=1 --wildcards '*/gcc-*-dfsg.tar.xz'
      tar -xf ./*-dfsg.tar.xz --strip-components=2 --wildcards \
        '*/libiberty/md5.c' '*/include/md5.h' '*/include/ansidecl.h'
      rm ./*.tar.*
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
    <install name="build-gcc" sources="gcc">
      tar -xf ./*.orig.tar.* --strip-components=1 --wildcards '*/gcc-*-dfsg.tar.xz'
      mkdir source
      tar -xf ./*-dfsg.tar.xz -C source --strip-components=1 \
        --wildcards --no-wildcards-match-slash '*/libcpp' '*/include' '*/config*' \
        '*/depcomp' '*/install-sh' '*/missing' '*/mkinstalldirs' '*/move-if-change' \
        '*/gcc/BASE-VER' '*/gcc/config/i386/cpuid.h'
      mkdir -p build/libcpp
      env -C build/libcpp "$PWD/source/libcpp/configure" -q
      rm ./*.tar.*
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
    <install name="build-gcc" sources="gcc">
      tar -xf ./*.orig.tar.* --strip-components=1 --wildcards '*/gcc-*-dfsg.tar.xz'
      tar -xf ./*-dfsg.tar.xz --strip-components=1
      tar -xOf ./*.debian.tar.xz debian/patches/gcc-gfdl-build.diff | patch -s -p2
      rm ./*.tar.*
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
