<?xml version="1.0" encoding="UTF-8"?>
<!-- "parameters" go to host and guest alike. sides="guest" needs no reboot and no privilege. -->
<study name="taa" title="What the TSX asynchronous abort mitigation costs"
       vulnerability="tsx_async_abort" baseline="vulnerable">
  <!-- MDS, MMIO stale data and RFDS share the buffer clear, and vmtax turns them off with it. -->
  <configuration name="vulnerable" parameters="tsx=on tsx_async_abort=off"/>
  <configuration name="mitigated" parameters="tsx=on tsx_async_abort=full"/>
  <configuration name="tsx-off" parameters="tsx=off"/>

  <workload reference="taa"/>
  <!-- What the reference study lacks: the bare cost of each kind of entry that clears, and a control. -->
  <workload name="syscall"/>
  <workload name="vm-exit"/>
  <workload name="arithmetic"/>
</study>
