<?xml version="1.0" encoding="UTF-8"?>
<study name="l1tf" title="What the L1TF mitigations cost a guest" baseline="unmitigated">
  <!-- With SMT off the guest keeps its vCPUs, two to a core; "shrink" gives it one to a core.
       The reference's had all of the host's cores, as they do with placement="floating". -->
  <guest cpus="80%" without-smt="keep"/>
  <method size="standard" rounds="adaptive" precision="2%" budget="8h"/>

  <configuration name="unmitigated" flush="never" smt="on"/>
  <configuration name="default" flush="cond" smt="on"/>
  <configuration name="always-flush" flush="always" smt="on"/>
  <configuration name="full" flush="always" smt="off"/>

  <workload reference="l1tf"/>
  <!-- What the reference study lacks: work that leaves the guest often, or waits for other vCPUs. -->
  <workload name="vm-exit"/>
  <workload name="vm-exit-refill"/>
  <workload name="wake-up"/>
  <workload name="cyclictest"/>
  <workload name="tlb-shootdown"/>
  <workload name="virtio-net"/>
  <workload name="fio-sync-*"/>
  <workload name="fio-depth"/>
  <workload name="redis-loaded"/>
  <workload name="nginx-wrk"/>
  <workload name="postgresql-paced"/>
  <!-- No mode should move these. -->
  <workload name="syscall"/>
  <workload name="arithmetic"/>
</study>
