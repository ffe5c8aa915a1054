<?xml version="1.0" encoding="UTF-8"?>
<!-- "parameters" go to host and guest alike. sides="guest" needs no reboot and no privilege. -->
<study name="mitigations" title="Which of this host's mitigations costs what" baseline="default">
  <method budget="12h"/>

  <configuration name="default" parameters="mitigations=auto"/>
  <configuration name="all-off" parameters="mitigations=off"/>
  <!-- Several mitigations are whole only without SMT. A host that has it off goes without this. -->
  <configuration name="smt-off" parameters="mitigations=auto" smt="off" optional="true"/>
  <!-- One more for each mitigation that this host uses, with that one off: "no-pti", ... -->
  <each-mitigation/>

  <!-- Work that enters the kernel or leaves the guest in each way, work that does neither, and a control. -->
  <workload name="syscall"/>
  <workload name="vm-exit"/>
  <workload name="exit-port-io"/>
  <workload name="exit-ipi"/>
  <workload name="wake-up"/>
  <workload name="page-faults"/>
  <workload name="osbench"/>
  <workload name="hackbench-process-4"/>
  <workload name="redis-get"/>
  <workload name="redis-loaded"/>
  <workload name="nginx"/>
  <workload name="nginx-wrk"/>
  <workload name="fio-sync-*"/>
  <workload name="sqlite-1"/>
  <workload name="build-linux"/>
  <workload name="sysbench-cpu"/>
  <workload name="openssl"/>
  <workload name="arithmetic"/>

  <!-- Only these pay for the mitigations of GDS, SRBDS and Speculative Store Bypass. -->
  <workload name="gather"/>
  <workload name="rdrand"/>
  <workload name="store-bypass"/>
</study>
