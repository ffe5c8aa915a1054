<?xml version="1.0" encoding="UTF-8"?>
<workload name="postmark" class="storage" title="PostMark: a mail server's small files" scratch="512M">
  <reference studies="mds">PostMark: Disk Transaction Performance</reference>
  <packages>postmark</packages>
  <variable name="files" value="500"/>
  <file name="postmark.conf">
    set seed 42
    set size 5120 524288
    set number ${files}
    set transactions ${transactions}
    show
    run
    quit
  </file>
  <command>postmark postmark.conf</command>
  <!-- It ends with status 0 whatever happens. -->
  <fail-on pattern="(?i)\berror\b|\beh\?"/>
  <require pattern="^Transactions: ${transactions}$"/>
  <require pattern="^Deleting files\.+Done$"/>

  <!-- PostMark's own rate comes from whole seconds, so it moves in steps of up to 20% here. The
       wall time also covers making and deleting the first files. -->
  <size name="smoke" time-limit="2m" typical="1s" scratch="16M">
    <variable name="files" value="20"/>
    <variable name="transactions" value="200"/>
    <metric name="transactions" unit="transactions/s" better="higher" wall-time="true"
            scale="200" invert="true"/>
  </size>
  <size name="standard" typical="7s">
    <variable name="transactions" value="20000"/>
    <metric name="transactions" unit="transactions/s" better="higher" wall-time="true"
            scale="20000" invert="true"/>
  </size>
  <size name="full" time-limit="30m" typical="45s">
    <variable name="transactions" value="250000"/>
    <metric name="transactions" unit="transactions/s" better="higher" wall-time="true"
            scale="250000" invert="true"/>
  </size>
</workload>
