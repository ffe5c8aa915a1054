<?xml version="1.0" encoding="UTF-8"?>
<workload name="fio-small-file" class="storage"
          title="fio: direct I/O on a 1 MiB file in 256 KiB blocks" origin="stand-in" scratch="16M">
  <packages>fio</packages>
  <variable name="seconds" value="0"/>

  <setup>fio --name=test --filename=fiofile --size=1m --rw=read --create_only=1</setup>
  <!-- Every fourth write ends a pass over the file. -->
  <command>
    fio --name=test --filename=fiofile --size=1m --rw=${access} --bs=256k --ioengine=sync --direct=1
        --fsync=4 --loops=${passes} --runtime=${seconds} --disk_util=0 --percentile_list=99
        --output-format=json
  </command>
  <require json="jobs[*].error" equals="0"/>
  <metric name="bandwidth" unit="MiB/s" better="higher"
          json="jobs[0].${access}.bw_bytes" scale="1/1048576"/>
  <metric name="p99" unit="us" better="lower" summary="false" scale="1e-3"
          json="jobs[0].${access}.clat_ns.percentile['99.000000']"/>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="passes" value="20"/>
  </size>
  <size name="standard" typical="6s">
    <variable name="passes" value="1000000"/>
    <variable name="seconds" value="5"/>
  </size>
  <size name="full" typical="21s">
    <variable name="passes" value="1000000"/>
    <variable name="seconds" value="20"/>
  </size>

  <variant name="write" title="writes and an fsync">
    <reference studies="taa" metric="bandwidth">IOR: Write Test</reference>
    <original profile="pts/ior"/>
    <variable name="access" value="write"/>
  </variant>
  <variant name="read" title="reads">
    <reference studies="taa" metric="bandwidth">IOR: Read Test</reference>
    <original profile="pts/ior"/>
    <variable name="access" value="read"/>
  </variant>
</workload>
