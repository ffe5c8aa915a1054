<?xml version="1.0" encoding="UTF-8"?>
<study name="tuning" title="What each of the host's knobs does for a guest" baseline="as-found">
  <configuration name="as-found"/>

  <!-- Each is left out where the host lacks the knob, or has that value already. -->
  <configuration name="no-halt-polling" optional="true"><set knob="halt_poll_ns" value="0"/></configuration>
  <configuration name="long-halt-polling" optional="true"><set knob="halt_poll_ns" value="2000000"/></configuration>
  <configuration name="thp-never" optional="true"><set knob="transparent_huge_pages" value="never"/></configuration>
  <configuration name="thp-always" optional="true"><set knob="transparent_huge_pages" value="always"/></configuration>
  <configuration name="nx-huge-pages-off" optional="true"><set knob="nx_huge_pages" value="N"/></configuration>
  <configuration name="nx-huge-pages-on" optional="true"><set knob="nx_huge_pages" value="Y"/></configuration>
  <configuration name="ksm-off" optional="true"><set knob="ksm" value="0"/></configuration>
  <configuration name="ksm-on" optional="true"><set knob="ksm" value="1"/></configuration>
  <configuration name="numa-balancing-off" optional="true"><set knob="numa_balancing" value="0"/></configuration>
  <configuration name="numa-balancing-on" optional="true"><set knob="numa_balancing" value="1"/></configuration>
  <configuration name="performance" optional="true"><set knob="governor" value="performance"/></configuration>
  <configuration name="powersave" optional="true"><set knob="governor" value="powersave"/></configuration>
  <configuration name="no-turbo" optional="true"><set knob="no_turbo" value="1"/></configuration>
  <configuration name="no-boost" optional="true"><set knob="boost" value="0"/></configuration>
  <configuration name="shallow-idle" optional="true"><set knob="idle_latency_us" value="2"/></configuration>
  <configuration name="deep-idle" optional="true"><set knob="idle_latency_us" value="0"/></configuration>

  <!-- Polling, idle states and the governor move work that sleeps and wakes. -->
  <workload name="wake-up"/>
  <workload name="cyclictest"/>
  <workload name="sockperf-ping-pong"/>
  <workload name="virtio-net-latency"/>
  <workload name="fio-sync-randread"/>
  <workload name="redis-loaded"/>
  <workload name="postgresql-paced"/>
  <!-- The size and the merging of pages move work with much data or much code. -->
  <workload name="random-access"/>
  <workload name="page-faults"/>
  <workload name="sqlite-speedtest"/>
  <workload name="nginx-wrk"/>
  <!-- The clock moves these, so this study has no control. -->
  <workload name="sysbench-cpu"/>
  <workload name="openssl"/>
</study>
