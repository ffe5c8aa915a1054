<?xml version="1.0" encoding="UTF-8"?>
<study name="guest-vs-host" title="What running in a guest costs" baseline="host">
  <guest cpus="80%"/>
  <method size="standard" rounds="adaptive" precision="2%" budget="8h"/>

  <!-- The same programs on the same CPUs. The host is left as it is. -->
  <configuration name="host" place="host"/>
  <configuration name="guest"/>

  <workload name="vm-exit"/>
  <workload name="syscall"/>
  <workload name="hackbench-process-4"/>
  <workload name="sysbench"/>
  <workload name="redis-get"/>
  <workload name="redis-set"/>
  <workload name="fio-libaio-rand*"/>
</study>
