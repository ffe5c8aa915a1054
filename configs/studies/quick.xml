<?xml version="1.0" encoding="UTF-8"?>
<study name="quick" title="A first look: page-table isolation in a small guest" baseline="pti-off">
  <guest max-vcpus="2" memory="512M"/>
  <method size="smoke" rounds="5"/>

  <!-- Only the guest's kernel differs, so the host is left as it is. -->
  <configuration name="pti-off" guest-parameters="pti=off"/>
  <configuration name="pti-on" guest-parameters="pti=on"/>
  <!-- The same programs without a guest, unless this machine allows no user namespaces. -->
  <configuration name="host" place="host" optional="true"/>

  <workload name="syscall"/>
  <workload name="vm-exit"/>
  <workload name="hackbench-process-4"/>
  <workload name="sysbench-cpu"/>
</study>
