<?xml version="1.0" encoding="UTF-8"?>
<workload name="build-llvm" class="parallel" title="Compiling LLVM">
  <packages>g++ make xz-utils</packages>
  <!-- The source comes from no binary package, so its version is in the name of its description. -->
  <version pattern="llvm-toolchain-\d+_(\S+)\.dsc">ls /opt/vmtax/build-llvm</version>
  <fail-on pattern="^make(\[\d+\])?: \*\*\*"/>
  <!-- A part of a real build has too few files to keep a large guest busy. So at the two smaller
       sizes each CPU compiles the same file again and again, and the rate is reported. -->
  <reference studies="l1tf meltdown mds taa">Timed LLVM Compilation: Time To Compile</reference>

  <size name="smoke" title="only DLangDemangle.cpp" time-limit="2m" typical="1s">
    <install name="build-llvm" sources="llvm">
      tar -xf ./*.orig.tar.xz --strip-components=1 --wildcards --no-wildcards-match-slash \
        '*/llvm/include/llvm/Demangle' '*/llvm/lib/Demangle'
      rm ./*.tar.xz
    </install>
    <file name="job" executable="true">
      #!/bin/sh -eu
      cd /opt/vmtax/build-llvm/llvm
      exec g++ -Iinclude -c lib/Demangle/DLangDemangle.cpp -o "${scratch}/$1.o"
    </file>
    <command>vmtax-agent bench copies threads=${threads} seconds=0.1</command>
    <metric name="files" unit="files/s" better="higher" pattern="^jobs-per-s (\S+)$"/>
    <check>test -s 0.o</check>
  </size>

  <!-- CMake takes longer than this part, and its makefiles cannot be moved. So it runs once, and
       only its headers and flags are kept. -->
  <size name="standard" title="BinaryFormat's ELF.cpp on each CPU" typical="11s" scratch="64M">
    <packages>cmake python3</packages>
    <install name="build-llvm" sources="llvm">
      tar -xf ./*.orig.tar.xz --strip-components=1 --wildcards --no-wildcards-match-slash \
        --exclude='*/llvm/test' '*/llvm' '*/cmake'
      cmake -S llvm -B build -DCMAKE_BUILD_TYPE=Release -DLLVM_TARGETS_TO_BUILD=X86 \
        -DLLVM_INCLUDE_TESTS=OFF -DLLVM_INCLUDE_BENCHMARKS=OFF -DLLVM_INCLUDE_TOOLS=OFF \
        -DLLVM_INCLUDE_EXAMPLES=OFF -DLLVM_INCLUDE_UTILS=OFF >/dev/null
      mkdir part
      cp llvm/lib/BinaryFormat/ELF.cpp \
        build/lib/BinaryFormat/CMakeFiles/LLVMBinaryFormat.dir/flags.make part
      rm ./*.tar.xz
      find llvm build -mindepth 1 -maxdepth 1 ! -name include -exec rm -rf {} +
    </install>
    <file name="Makefile" substitute="false">
      PART = /opt/vmtax/build-llvm/part
      include $(PART)/flags.make
      compile: ; $(CXX) $(CXX_DEFINES) $(CXX_INCLUDES) $(CXX_FLAGS) -c $(PART)/ELF.cpp -o $(OBJECT)
    </file>
    <!-- A fresh guest would otherwise spend part of the sample reading the compiler from disk. -->
    <prepare>./job 0</prepare>
    <file name="job" executable="true">
      #!/bin/sh -eu
      exec make -s OBJECT="$1.o"
    </file>
    <command>vmtax-agent bench copies threads=${threads} seconds=10</command>
    <metric name="files" unit="files/s" better="higher" pattern="^jobs-per-s (\S+)$"/>
    <check>test -s 0.o</check>
  </size>

  <!-- The tests and benchmarks are no part of the default build, and are most of the files. -->
  <size name="full" title="a release build without Clang" time-limit="24h" typical="30m" scratch="6G">
    <packages>cmake python3</packages>
    <install name="build-llvm" sources="llvm">
      tar -xf ./*.orig.tar.xz --strip-components=1 --wildcards --no-wildcards-match-slash \
        --exclude='*/llvm/test' '*/llvm' '*/cmake'
      rm ./*.tar.xz
    </install>
    <setup>
      cmake -S /opt/vmtax/build-llvm/llvm -B build -DCMAKE_BUILD_TYPE=Release
        -DLLVM_INCLUDE_TESTS=OFF -DLLVM_INCLUDE_BENCHMARKS=OFF -DCMAKE_RULE_MESSAGES=OFF
    </setup>
    <!-- Warnings alone can exceed what a sample keeps. -->
    <command shell="sh"><![CDATA[
      make -s -j"$threads" -C build >log 2>&1 || { tail -n 100 log; exit 1; }
    ]]></command>
    <metric name="time" unit="s" better="lower" wall-time="true"/>
    <check>test -x build/bin/llc</check>
  </size>
</workload>
