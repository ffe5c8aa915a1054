<?xml version="1.0" encoding="UTF-8"?>
<study name="guest-vs-host" title="What running in a guest costs" baseline="host">
  <guest cpus="80%"/>
  <method size="standard" rounds="adaptive" precision="2%" budget="8h"/>

  <!-- The same programs on the same CPUs. The host is left as it is. -->
  <configuration name="host" place="host"/>
  <configuration name="guest"/>

  <!-- One of each kind of work. "vmtax list workloads" has the rest. -->
  <workload name="vm-exit"/>
  <workload name="exit-timer"/>
  <workload name="exit-ipi"/>
  <workload name="syscall"/>
  <workload name="osbench"/>
  <workload name="hackbench-process-4"/>
  <workload name="sysbench"/>
  <workload name="openssl"/>
  <workload name="redis-get"/>
  <workload name="nginx"/>
  <workload name="sqlite-1"/>
  <workload name="fio-libaio-rand*"/>
  <workload name="fio-sync-*"/>
  <workload name="virtio-net"/>
</study>
