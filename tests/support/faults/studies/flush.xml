<study title="A small guest that is never flushed for">
  <guest max-vcpus="1" memory="192M"/>
  <method size="smoke" rounds="1"/>
  <configuration name="unmitigated" flush="never" smt="off">
    <set knob="halt_poll_ns" value="0"/>
    <set knob="nx_huge_pages" value="N"/>
    <set knob="numa_balancing" value="1"/>
  </configuration>
  <workload file="draw.xml"/>
</study>
