<?xml version="1.0" encoding="UTF-8"?>
<!-- "parameters" go to host and guest alike. sides="guest" needs no reboot and no privilege. -->
<study name="mds" title="What the MDS mitigation costs" vulnerability="mds" baseline="vulnerable">
  <!-- TAA, MMIO stale data and RFDS share the buffer clear, and vmtax turns them off with it. -->
  <configuration name="vulnerable" parameters="mds=off" smt="on"/>
  <configuration name="mitigated" parameters="mds=full" smt="on"/>
  <configuration name="mitigated-smt-off" parameters="mds=full" smt="off"/>

  <workload reference="mds"/>
  <!-- What the reference study lacks: the bare cost of each kind of entry that clears, and a control. -->
  <workload name="syscall"/>
  <workload name="vm-exit"/>
  <workload name="arithmetic"/>
</study>
