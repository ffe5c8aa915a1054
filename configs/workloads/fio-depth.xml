<?xml version="1.0" encoding="UTF-8"?>
<workload name="fio-depth" class="storage" title="fio: direct I/O in 4 KiB blocks, 32 at a time from each CPU"
          scratch="1G">
  <packages>fio</packages>
  <variable name="size" value="1g"/>

  <!-- Laid out as for reading, so that no write in the sample has to allocate its block. -->
  <setup>fio --name=test --filename=fiofile --size=${size} --rw=read --bs=1m --create_only=1</setup>
  <!-- A job for each CPU fills all of the disk's queues. -->
  <command>
    fio --name=test --filename=fiofile --size=${size} --rw=rand${direction} --bs=4k
        --ioengine=libaio --direct=1 --iodepth=32 --numjobs=${threads} --thread --group_reporting
        --randseed=1 --norandommap --ramp_time=${ramp} --runtime=${seconds} --time_based
        --disk_util=0 --percentile_list=99 --output-format=json
  </command>
  <require json="jobs[*].error" equals="0"/>
  <metric name="iops" unit="IOPS" better="higher" json="jobs[0].${direction}.iops"/>
  <metric name="p99" unit="us" better="lower" summary="false" scale="1e-3"
          json="jobs[0].${direction}.clat_ns.percentile['99.000000']"/>

  <size name="smoke" time-limit="2m" typical="2s" scratch="16M">
    <variable name="size" value="8m"/>
    <variable name="ramp" value="0"/>
    <variable name="seconds" value="1"/>
  </size>
  <size name="standard" typical="9s">
    <variable name="ramp" value="1"/>
    <variable name="seconds" value="5"/>
  </size>
  <size name="full" typical="27s">
    <variable name="ramp" value="5"/>
    <variable name="seconds" value="20"/>
  </size>

  <variant name="randread" title="random reads">
    <variable name="direction" value="read"/>
  </variant>
  <variant name="randwrite" title="random writes">
    <variable name="direction" value="write"/>
  </variant>
</workload>
