<?xml version="1.0" encoding="UTF-8"?>
<study name="smt" title="What SMT is worth on a host full of guests" baseline="smt-on">
  <!-- One vCPU for each thread that the guests' cores have with SMT on. As in production, the host
       moves them as it likes, so two guests can meet on one core. -->
  <guest guests="fill" max-vcpus="8" placement="floating"/>

  <configuration name="smt-on" smt="on" core-scheduling="off"/>
  <configuration name="core-scheduling" smt="on" core-scheduling="on" optional="true"/>
  <configuration name="smt-off" smt="off" core-scheduling="off"/>

  <workload name="build-linux"/>
  <workload name="zstd"/>
  <workload name="nginx-wrk"/>
  <workload name="redis-loaded"/>
  <workload name="postgresql-paced"/>
  <workload name="sysbench-cpu"/>
  <workload name="cyclictest"/>
  <!-- One thread in each guest, which has a core to itself in every configuration. -->
  <workload name="arithmetic"/>
</study>
