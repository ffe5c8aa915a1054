<?xml version="1.0" encoding="UTF-8"?>
<workload name="fio" class="storage" title="fio: direct I/O in 2 MiB blocks" time-limit="10m"
          scratch="1G">
  <packages>fio</packages>
  <variable name="size" value="1g"/>
  <variable name="depth" value="64"/>
  <variable name="delay" value="0"/>

  <!-- Laid out as for reading, so that no write in the sample has to allocate its block. -->
  <setup>fio --name=test --filename=fiofile --size=${size} --rw=read --bs=2m --create_only=1</setup>
  <command>
    fio --name=test --filename=fiofile --size=${size} --rw=${access} --bs=2m
        --ioengine=${engine} --direct=1 --iodepth=${depth}
        --startdelay=${delay} --ramp_time=${ramp} --runtime=${seconds} --time_based
        --disk_util=0 --percentile_list=99 --output-format=json
  </command>
  <require json="jobs[*].error" equals="0"/>
  <!-- With one block size, IOPS and bandwidth say the same. Each variant has the reference's.
       All eight wait for the same device, so the first two stand for them in the summaries. -->
  <metric name="bandwidth" unit="MiB/s" better="higher" summary="false"
          json="jobs[0].${direction}.bw_bytes" scale="1/1048576"/>
  <metric name="p99" unit="us" better="lower" summary="false" scale="1e-3"
          json="jobs[0].${direction}.clat_ns.percentile['99.000000']"/>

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
    <reference studies="l1tf" metric="iops">
      Flexible IO Tester: Type: Random Read - IO Engine: Linux AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="libaio"/>
    <variable name="access" value="randread"/>
    <variable name="direction" value="read"/>
    <metric name="iops" unit="IOPS" better="higher" json="jobs[0].read.iops"/>
    <metric name="p99" unit="us" better="lower" summary="false" scale="1e-3"
            json="jobs[0].${direction}.clat_ns.percentile['99.000000']"/>
  </variant>
  <variant name="libaio-randwrite" title="random writes, Linux AIO">
    <reference studies="l1tf" metric="bandwidth">
      Flexible IO Tester: Type: Random Write - IO Engine: Linux AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="libaio"/>
    <variable name="access" value="randwrite"/>
    <variable name="direction" value="write"/>
    <metric name="bandwidth" unit="MiB/s" better="higher"
            json="jobs[0].write.bw_bytes" scale="1/1048576"/>
    <metric name="p99" unit="us" better="lower" summary="false" scale="1e-3"
            json="jobs[0].${direction}.clat_ns.percentile['99.000000']"/>
  </variant>
  <variant name="libaio-read" title="sequential reads, Linux AIO">
    <reference studies="l1tf" metric="iops">
      Flexible IO Tester: Type: Sequential Read - IO Engine: Linux AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="libaio"/>
    <variable name="access" value="read"/>
    <variable name="direction" value="read"/>
    <metric name="iops" unit="IOPS" better="higher" json="jobs[0].read.iops" summary="false"/>
    <metric name="p99" unit="us" better="lower" summary="false" scale="1e-3"
            json="jobs[0].${direction}.clat_ns.percentile['99.000000']"/>
  </variant>
  <variant name="libaio-write" title="sequential writes, Linux AIO">
    <reference studies="l1tf" metric="bandwidth">
      Flexible IO Tester: Type: Sequential Write - IO Engine: Linux AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="libaio"/>
    <variable name="access" value="write"/>
    <variable name="direction" value="write"/>
  </variant>
  <variant name="posixaio-randread" title="random reads, POSIX AIO">
    <reference studies="l1tf" metric="bandwidth">
      Flexible IO Tester: Type: Random Read - IO Engine: POSIX AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="posixaio"/>
    <variable name="access" value="randread"/>
    <variable name="direction" value="read"/>
  </variant>
  <variant name="posixaio-randwrite" title="random writes, POSIX AIO">
    <reference studies="l1tf" metric="bandwidth">
      Flexible IO Tester: Type: Random Write - IO Engine: POSIX AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="posixaio"/>
    <variable name="access" value="randwrite"/>
    <variable name="direction" value="write"/>
  </variant>
  <variant name="posixaio-read" title="sequential reads, POSIX AIO">
    <reference studies="l1tf" metric="bandwidth">
      Flexible IO Tester: Type: Sequential Read - IO Engine: POSIX AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="posixaio"/>
    <variable name="access" value="read"/>
    <variable name="direction" value="read"/>
  </variant>
  <variant name="posixaio-write" title="sequential writes, POSIX AIO">
    <reference studies="l1tf" metric="bandwidth">
      Flexible IO Tester: Type: Sequential Write - IO Engine: POSIX AIO - Buffered: No - Direct: Yes - Block Size: 2MB - Disk Target: Default Test Directory
    </reference>
    <variable name="engine" value="posixaio"/>
    <variable name="access" value="write"/>
    <variable name="direction" value="write"/>
  </variant>
</workload>
