<?xml version="1.0" encoding="UTF-8"?>
<workload name="diskspd" class="storage" title="Diskspd: 4 KiB requests past the cache"
          systems="windows" scratch="8M" time-limit="5m">
  <version pattern="^version (\S+)">diskspd -?</version>
  <command>diskspd -d${seconds} -W${warm_up} -Sh -o2 -t${workers} -w${writes} -c1M -b4K 1.dat</command>
  <fail-on pattern="(?i)\berror\b"/>
  <!-- The first "total:" is of reads and writes together. Older versions call MiB/s MB/s. -->
  <metric name="bandwidth" unit="MiB/s" better="higher"
          pattern="^Total IO\n.*\| +Mi?B/s +\| +I/O per s .*\n(?:[- ].*\n)+total:[ \d]+\|[ \d]+\| +(\S+) \|"/>
  <metric name="iops" unit="IOPS" better="higher"
          pattern="^Total IO\n.*\| +Mi?B/s +\| +I/O per s .*\n(?:[- ].*\n)+total:[ \d]+\|[ \d]+\| +\S+ \| +(\S+)$"/>

  <variable name="warm_up" value="1"/>
  <size name="smoke" typical="3s">
    <variable name="seconds" value="1"/>
  </size>
  <size name="standard" typical="8s">
    <variable name="seconds" value="6"/>
  </size>
  <size name="full" typical="36s">
    <variable name="seconds" value="30"/>
    <variable name="warm_up" value="5"/>
  </size>

  <variant name="mixed-1" title="half of them writes, one thread">
    <variable name="workers" value="1"/>
    <variable name="writes" value="50"/>
    <reference studies="meltdown" metric="bandwidth">
      Diskspd: Threads Per Target: 1 - Write Requests (Percent): 50 - File Size: 1M - Block Size: 4KB
    </reference>
    <reference studies="meltdown" metric="iops">
      Diskspd: Threads Per Target: 1 - Write Requests (Percent): 50 - File Size: 1M - Block Size: 4KB
    </reference>
  </variant>
  <variant name="mixed-6" title="half of them writes, six threads">
    <variable name="workers" value="6"/>
    <variable name="writes" value="50"/>
    <reference studies="meltdown" metric="bandwidth">
      Diskspd: Threads Per Target: 6 - Write Requests (Percent): 50 - File Size: 1M - Block Size: 4KB
    </reference>
    <reference studies="meltdown" metric="iops">
      Diskspd: Threads Per Target: 6 - Write Requests (Percent): 50 - File Size: 1M - Block Size: 4KB
    </reference>
  </variant>
  <variant name="read" title="reads, one thread">
    <variable name="workers" value="1"/>
    <variable name="writes" value="0"/>
    <reference studies="meltdown" metric="bandwidth">
      Diskspd: Threads Per Target: 1 - Write Requests (Percent): 0 - Read Only - File Size: 1M - Block Size: 4KB
    </reference>
    <reference studies="meltdown" metric="iops">
      Diskspd: Threads Per Target: 1 - Write Requests (Percent): 0 - Read Only - File Size: 1M - Block Size: 4KB
    </reference>
  </variant>
</workload>
