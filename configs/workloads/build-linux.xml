<?xml version="1.0" encoding="UTF-8"?>
<workload name="build-linux" class="parallel" title="Compiling Linux">
  <packages>linux-source gcc libc6-dev make xz-utils</packages>
  <fail-on pattern="^make(\[\d+\])?: \*\*\*"/>
  <!-- A part of a real build has too few files to keep a large guest busy. So at the two smaller
       sizes each CPU compiles the same file again and again, and the rate is reported. -->
  <reference studies="l1tf mds taa">Timed Linux Kernel Compilation: Time To Compile</reference>

  <!-- The kernel's own makefiles start too many processes for an emulator. -->
  <size name="smoke" title="only the build's first program, fixdep" time-limit="2m" typical="1s">
    <install name="build-linux">
      tar -xf /usr/src/linux-source-*.tar.xz --strip-components=3 --wildcards \
        '*/scripts/basic/fixdep.c' '*/scripts/*/*.h'
    </install>
    <file name="job" executable="true">
      #!/bin/sh -eu
      exec gcc -idirafter /opt/vmtax/build-linux -o "fixdep-$1" /opt/vmtax/build-linux/fixdep.c
    </file>
    <command>vmtax-agent bench copies threads=${threads} seconds=0.1</command>
    <metric name="files" unit="files/s" better="higher" pattern="^jobs-per-s (\S+)$"/>
    <check>test -x fixdep-0</check>
  </size>

  <!-- With M=, make takes the prepared tree as it is, and writes only to the directory named. -->
  <size name="standard" title="ext4's dir.c on each CPU" typical="12s" scratch="256M">
    <packages>bc bison flex libelf-dev libssl-dev</packages>
    <install name="build-linux">
      mkdir source
      tar -xf /usr/src/linux-source-*.tar.xz -C source --strip-components=1
      make -s -C source -j"$(nproc)" O="$PWD/build" defconfig
      make -s -C build -j"$(nproc)" prepare
      mv source/fs/ext4 .
      find source source/arch -mindepth 1 -maxdepth 1 ! -name Makefile ! -name arch ! -name x86 \
        ! -name include ! -name scripts -exec rm -rf {} +
    </install>
    <setup shell="sh">
      for copy in $(seq 0 $((threads - 1))); do cp -rs /opt/vmtax/build-linux/ext4 "$copy"; done
    </setup>
    <!-- A fresh guest would otherwise spend part of the sample reading the compiler from disk. -->
    <prepare>./job 0</prepare>
    <file name="job" executable="true">
      #!/bin/sh -eu
      rm -f "$1/dir.o"
      exec make -s -C /opt/vmtax/build-linux/build M="$PWD/$1" dir.o
    </file>
    <command>vmtax-agent bench copies threads=${threads} seconds=10</command>
    <metric name="files" unit="files/s" better="higher" pattern="^jobs-per-s (\S+)$"/>
    <check>test -s 0/dir.o</check>
  </size>

  <size name="full" title="defconfig" time-limit="3h" typical="5m" scratch="2G">
    <packages>bc bison flex libelf-dev libssl-dev</packages>
    <install name="build-linux">tar -xf /usr/src/linux-source-*.tar.xz --strip-components=1</install>
    <setup>make -s -j${threads} -C /opt/vmtax/build-linux O=${scratch}/build defconfig</setup>
    <command>make -s -j${threads} -C build</command>
    <metric name="time" unit="s" better="lower" wall-time="true"/>
    <check>test -s build/arch/x86/boot/bzImage</check>
  </size>
</workload>
