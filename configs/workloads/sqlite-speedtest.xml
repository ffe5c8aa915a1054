<?xml version="1.0" encoding="UTF-8"?>
<workload name="sqlite-speedtest" class="serial" title="SQLite's speedtest1" scratch="256M">
  <reference studies="taa">SQLite Speedtest: Timed Time - Size 1,000</reference>
  <packages>libsqlite3-0 libsqlite3-dev gcc libc6-dev xz-utils</packages>
  <install name="sqlite-speedtest" sources="sqlite3">
    tar -xOf sqlite3_*.orig.tar.xz --wildcards '*/test/speedtest1.c' >speedtest1.c
    gcc -O2 speedtest1.c -lsqlite3 -o speedtest1
    rm speedtest1.c sqlite3_*
  </install>

  <!-- Given no file, it works in a temporary database. -->
  <environment name="SQLITE_TMPDIR" value="${scratch}"/>
  <command>/opt/vmtax/sqlite-speedtest/speedtest1 --multithread --size ${size}</command>
  <fail-on pattern="(?i)\berror\b"/>
  <metric name="time" unit="s" better="lower" pattern="^ *TOTAL\.+ +(\S+)s$"/>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="size" value="2"/>
  </size>
  <size name="standard" typical="7s">
    <variable name="size" value="120"/>
  </size>
  <size name="full" time-limit="30m" typical="70s" scratch="2G">
    <variable name="size" value="1000"/>
  </size>
</workload>
