<?xml version="1.0" encoding="UTF-8"?>
<workload name="fio" class="storage" title="fio: direct I/O in 2 MiB blocks" time-limit="10m"
          scratch="1G">
  <packages>fio</packages>
  <variable name="size" value="1g"/>
  <variable name="depth" value="64"/>
  <variable name="delay" value="0"/>

  <!-- A file that is read must be written first, and that is no part of the sample. -->
  <setup>
    fio --name=test --filename=fiofile --size=${size} --rw=${access} --bs=2m --create_only=1
  </setup>
  <command>
    fio --name=test --filename=fiofile --size=${size} --rw=${access} --bs=2m
        --ioengine=${engine} --direct=1 --iodepth=${depth}
        --startdelay=${delay} --ramp_time=${ramp} --runtime=${seconds} --time_based
        --disk_util=0 --clat_percentiles=0 --disable_lat=1 --disable_clat=1 --disable_slat=1
        --output-format=json
  </command>
  <require json="jobs[*].error" equals="0"/>
  <!-- With one block size, IOPS and bandwidth say the same. Each variant has the reference's. -->
  <metric name="bandwidth" unit="MiB/s" better="higher"
          json="jobs[0].${direction}.bw_bytes" scale="1/1048576"/>

  <size name="smoke" time-limit="2m" typical="2s" scratch="16M">
    <variable name="size" value="16m"/>
    <variable name="depth" value="4"/>
    <variable name="ramp" value="0"/>
    <variable name="seconds" value="1"/>
  </size>
  <size name="standard" typical="9s">
    <variable name="ramp" value="1"/>
    <variable name="seconds" value="5"/>
  </size>
  <size name="full" typical="33s">
    <variable name="delay" value="5"/>
    <variable name="ramp" value="5"/>
    <variable name="seconds" value="20"/>
  </size>

  <variant name="libaio-randread" title="random reads, Linux AIO">
    <reference studies="l1tf">
      Flexible IO Tester: Type: Random Read - IO Engine: Linux AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="libaio"/>
    <variable name="access" value="randread"/>
    <metric name="iops" unit="IOPS" better="higher" json="jobs[0].read.iops"/>
  </variant>
  <variant name="libaio-randwrite" title="random writes, Linux AIO">
    <reference studies="l1tf">
      Flexible IO Tester: Type: Random Write - IO Engine: Linux AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="libaio"/>
    <variable name="access" value="randwrite"/>
    <variable name="direction" value="write"/>
  </variant>
  <variant name="libaio-read" title="sequential reads, Linux AIO">
    <reference studies="l1tf">
      Flexible IO Tester: Type: Sequential Read - IO Engine: Linux AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="libaio"/>
    <variable name="access" value="read"/>
    <metric name="iops" unit="IOPS" better="higher" json="jobs[0].read.iops"/>
  </variant>
  <variant name="libaio-write" title="sequential writes, Linux AIO">
    <reference studies="l1tf">
      Flexible IO Tester: Type: Sequential Write - IO Engine: Linux AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="libaio"/>
    <variable name="access" value="write"/>
    <variable name="direction" value="write"/>
  </variant>
  <variant name="posixaio-randread" title="random reads, POSIX AIO">
    <reference studies="l1tf">
      Flexible IO Tester: Type: Random Read - IO Engine: POSIX AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="posixaio"/>
    <variable name="access" value="randread"/>
    <variable name="direction" value="read"/>
  </variant>
  <variant name="posixaio-randwrite" title="random writes, POSIX AIO">
    <reference studies="l1tf">
      Flexible IO Tester: Type: Random Write - IO Engine: POSIX AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="posixaio"/>
    <variable name="access" value="randwrite"/>
    <variable name="direction" value="write"/>
  </variant>
  <variant name="posixaio-read" title="sequential reads, POSIX AIO">
    <reference studies="l1tf">
      Flexible IO Tester: Type: Sequential Read - IO Engine: POSIX AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="posixaio"/>
    <variable name="access" value="read"/>
    <variable name="direction" value="read"/>
  </variant>
  <variant name="posixaio-write" title="sequential writes, POSIX AIO">
    <reference studies="l1tf">
      Flexible IO Tester: Type: Sequential Write - IO Engine: POSIX AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="posixaio"/>
    <variable name="access" value="write"/>
    <variable name="direction" value="write"/>
  </variant>
</workload>
