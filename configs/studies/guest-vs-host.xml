<?xml version="1.0" encoding="UTF-8"?>
<study name="guest-vs-host" title="What running in a guest costs" baseline="host">
  <guest cpus="80%"/>
  <method size="standard" rounds="adaptive" precision="2%" budget="8h"/>

  <!-- The same programs on the same CPUs. The host is left as it is. -->
  <configuration name="host" place="host"/>
  <configuration name="guest"/>

  <!-- One of each kind of work. "vmtax list workloads" has the rest. The host has no virtio-net
       card, and its loopback is no measure for one. -->
  <workload name="vm-exit"/>
  <workload name="exit-timer"/>
  <workload name="exit-ipi"/>
  <workload name="exit-ipi-near"/>
  <workload name="wake-up"/>
  <workload name="tlb-shootdown"/>
  <workload name="page-faults"/>
  <workload name="syscall"/>
  <workload name="cyclictest"/>
  <workload name="osbench"/>
  <workload name="hackbench-process-4"/>
  <workload name="sysbench"/>
  <workload name="openssl"/>
  <workload name="random-access"/>
  <workload name="redis-get"/>
  <workload name="redis-loaded"/>
  <workload name="nginx"/>
  <workload name="nginx-wrk"/>
  <workload name="postgresql-paced"/>
  <workload name="sqlite-1"/>
  <workload name="fio-libaio-rand*"/>
  <workload name="fio-sync-*"/>
  <workload name="fio-depth"/>
  <workload name="sockperf-ping-pong"/>
  <workload name="arithmetic"/>
</study>
