<?xml version="1.0" encoding="UTF-8"?>
<workload name="build-llvm" class="parallel" title="Compiling LLVM">
  <packages>g++ make xz-utils</packages>
  <!-- The source comes from no binary package, so its version is in the name of its description. -->
  <version pattern="llvm-toolchain-14_(\S+)\.dsc">ls /opt/vmtax/build-llvm</version>
  <fail-on pattern="^make(\[\d+\])?: \*\*\*"/>
  <metric name="time" unit="s" better="lower" wall-time="true"/>
  <reference studies="l1tf meltdown mds taa">Timed LLVM Compilation: Time To Compile</reference>

  <size name="smoke" title="only DLangDemangle.cpp" time-limit="2m" typical="1s">
    <install name="build-llvm" sources="llvm-toolchain-14">
      tar -xf ./*.orig.tar.xz --strip-components=1 --wildcards --no-wildcards-match-slash \
        '*/llvm/include/llvm/Demangle' '*/llvm/lib/Demangle'
      rm ./*.tar.xz
    </install>
    <command>
      make -s -j${threads} VPATH=/opt/vmtax/build-llvm/llvm/lib/Demangle
        CPPFLAGS=-I/opt/vmtax/build-llvm/llvm/include DLangDemangle.o
    </command>
    <check>test -s DLangDemangle.o</check>
  </size>

  <!-- CMake takes longer than this part, and its makefiles cannot be moved. So it runs once, and
       only its headers and flags are kept. -->
  <size name="standard" title="only the libraries BinaryFormat and Option" typical="8s" scratch="64M">
    <packages>cmake python3</packages>
    <install name="build-llvm" sources="llvm-toolchain-14">
      tar -xf ./*.orig.tar.xz --strip-components=1 --wildcards --no-wildcards-match-slash \
        --exclude='*/llvm/test' '*/llvm' '*/cmake'
      cmake -S llvm -B build -DCMAKE_BUILD_TYPE=Release -DLLVM_TARGETS_TO_BUILD=X86 \
        -DLLVM_INCLUDE_TESTS=OFF -DLLVM_INCLUDE_BENCHMARKS=OFF -DLLVM_INCLUDE_TOOLS=OFF \
        -DLLVM_INCLUDE_EXAMPLES=OFF >/dev/null
      mkdir part
      cp llvm/lib/BinaryFormat/*.cpp llvm/lib/Option/*.cpp \
        build/lib/BinaryFormat/CMakeFiles/LLVMBinaryFormat.dir/flags.make part
      rm ./*.tar.xz
      find llvm build -mindepth 1 -maxdepth 1 ! -name include -exec rm -rf {} +
    </install>
    <file name="Makefile" substitute="false">
      VPATH = /opt/vmtax/build-llvm/part
      include $(VPATH)/flags.make
      CXXFLAGS = $(CXX_DEFINES) $(CXX_INCLUDES) $(CXX_FLAGS)
      part.a: $(patsubst $(VPATH)/%.cpp,%.o,$(wildcard $(VPATH)/*.cpp)); ar qc $@ $^
    </file>
    <!-- A fresh guest would otherwise spend part of the sample reading the compiler from disk. -->
    <prepare shell="sh">
      find /usr/lib/gcc /usr/include /opt/vmtax/build-llvm -type f -exec cat {} + >/dev/null
    </prepare>
    <command>make -s -j${threads}</command>
    <check>test -s Dwarf.o -a -s part.a</check>
  </size>

  <!-- The tests and benchmarks are no part of the default build, and are most of the files. -->
  <size name="full" title="a release build without Clang" time-limit="24h" typical="30m" scratch="6G">
    <packages>cmake python3</packages>
    <install name="build-llvm" sources="llvm-toolchain-14">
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
    <check>test -x build/bin/llc</check>
  </size>
</workload>
