<study title="Two small guests with SMT off, and every other knob that the AMD host has">
  <guest guests="2" overcommit="2" max-vcpus="1" memory="192M"/>
  <method size="smoke" rounds="2"/>
  <configuration name="off" smt="off">
    <set knob="nx_huge_pages" value="Y"/>
    <set knob="halt_poll_ns" value="0"/>
    <set knob="transparent_huge_pages" value="madvise"/>
    <set knob="ksm" value="1"/>
    <set knob="numa_balancing" value="1"/>
    <set knob="idle_latency_us" value="50"/>
  </configuration>
  <workload file="draw-together.xml"/>
</study>
