<?xml version="1.0" encoding="UTF-8"?>
<study name="l1tf" title="What the L1TF mitigations cost a guest" baseline="unmitigated">
  <!-- With SMT off the guest keeps its vCPUs, two to a core; "shrink" gives it one to a core. -->
  <guest cpus="80%" without-smt="keep"/>
  <method size="standard" rounds="adaptive" precision="2%" budget="8h"/>

  <configuration name="unmitigated" flush="never" smt="on"/>
  <configuration name="default" flush="cond" smt="on"/>
  <configuration name="always-flush" flush="always" smt="on"/>
  <configuration name="full" flush="always" smt="off"/>

  <workload reference="l1tf"/>
  <!-- What the reference study lacks: work that leaves the guest often, and a control. -->
  <workload name="vm-exit"/>
  <workload name="virtio-net"/>
  <workload name="fio-sync-*"/>
  <workload name="syscall"/>
</study>
