<?xml version="1.0" encoding="UTF-8"?>
<workload name="build-linux" class="parallel" title="Compiling Linux">
  <packages>linux-source-6.1 gcc libc6-dev make xz-utils</packages>
  <fail-on pattern="^make(\[\d+\])?: \*\*\*"/>
  <metric name="time" unit="s" better="lower" wall-time="true"/>
  <reference studies="l1tf mds taa">Timed Linux Kernel Compilation: Time To Compile</reference>

  <!-- The kernel's own makefiles start too many processes for an emulator. -->
  <size name="smoke" title="only the build's first program, fixdep" time-limit="2m" typical="1s">
    <install name="build-linux">
      tar -xf /usr/src/linux-source-6.1.tar.xz --occurrence --strip-components=3 \
        linux-source-6.1/scripts/basic/fixdep.c
    </install>
    <command>make -s -j${threads} VPATH=/opt/vmtax/build-linux CC=gcc fixdep</command>
    <check>test -x fixdep</check>
  </size>

  <!-- With M=, make takes the prepared tree as it is, and writes only to the directory named. -->
  <size name="standard" title="only ext4" typical="10s" scratch="64M">
    <packages>bc bison flex libelf-dev libssl-dev</packages>
    <install name="build-linux">
      mkdir source
      tar -xf /usr/src/linux-source-6.1.tar.xz -C source --strip-components=1
      make -s -C source -j"$(nproc)" O="$PWD/build" defconfig
      make -s -C build -j"$(nproc)" prepare
      mv source/fs/ext4 .
      find source source/arch -mindepth 1 -maxdepth 1 ! -name Makefile ! -name arch ! -name x86 \
        ! -name include ! -name scripts -exec rm -rf {} +
    </install>
    <setup>cp -r /opt/vmtax/build-linux/ext4 .</setup>
    <!-- A fresh guest would otherwise spend part of the sample reading the compiler from disk. -->
    <prepare shell="sh">
      find /usr/lib/gcc /usr/include /opt/vmtax/build-linux -type f -exec cat {} + >/dev/null
    </prepare>
    <command>make -s -j${threads} -C /opt/vmtax/build-linux/build M=${scratch}/ext4 built-in.a</command>
    <check>test -s ext4/super.o -a -s ext4/built-in.a</check>
  </size>

  <size name="full" title="defconfig" time-limit="3h" typical="5m" scratch="2G">
    <packages>bc bison flex libelf-dev libssl-dev</packages>
    <install name="build-linux">tar -xf /usr/src/linux-source-6.1.tar.xz --strip-components=1</install>
    <setup>make -s -j${threads} -C /opt/vmtax/build-linux O=${scratch}/build defconfig</setup>
    <command>make -s -j${threads} -C build</command>
    <check>test -s build/arch/x86/boot/bzImage</check>
  </size>
</workload>
