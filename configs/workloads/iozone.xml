<?xml version="1.0" encoding="UTF-8"?>
<workload name="iozone" class="storage" title="IOzone: buffered writes and their fsync">
  <packages non-free="true">iozone3</packages>
  <command>iozone -e -r ${record} -s ${size} -i 0 -f iozone.tmp</command>
  <fail-on pattern="(?i)\berror\b|no space left|\binterrupted\b"/>
  <require pattern="^\s*Output is in [kK][bB]ytes/sec$"/>
  <require pattern="^iozone test complete\.$"/>
  <!-- The header is part of the pattern, in case the columns move. -->
  <metric name="write" unit="MiB/s" better="higher" scale="1/1024"
          pattern="^ +[kK]B +reclen +write +rewrite .*\n +\d+ +\d+ +(\S+) +\d+ *$"/>

  <size name="smoke" time-limit="2m" typical="1s" scratch="16M">
    <variable name="size" value="8m"/>
  </size>
  <size name="standard" typical="7s" scratch="1G">
    <variable name="size" value="1024m"/>
  </size>
  <size name="full" time-limit="30m"/>

  <variant name="1m" title="1 MiB records">
    <reference studies="l1tf">
      IOzone: Record Size: 1MB - File Size: 4GB - Disk Test: Write Performance
    </reference>
    <variable name="record" value="1m"/>
    <size name="full" typical="20s" scratch="4G">
      <variable name="size" value="4096m"/>
    </size>
  </variant>
  <variant name="4k" title="4 KiB records">
    <reference studies="meltdown">
      IOzone: Record Size: 4Kb - File Size: 8GB - Disk Test: Write Performance
    </reference>
    <variable name="record" value="4k"/>
    <size name="full" typical="45s" scratch="8G">
      <variable name="size" value="8192m"/>
    </size>
  </variant>
</workload>
