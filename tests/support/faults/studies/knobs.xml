<study title="SMT and three more knobs, without a guest">
  <guest max-vcpus="2" memory="128M"/>
  <method size="smoke" rounds="2"/>
  <configuration name="on" place="host" smt="on"/>
  <!-- These are written in this order, with SMT as the third. -->
  <configuration name="off" place="host" smt="off">
    <set knob="transparent_huge_pages" value="never"/>
    <set knob="numa_balancing" value="1"/>
    <set knob="idle_latency_us" value="50"/>
  </configuration>
  <workload file="draw.xml"/>
</study>
