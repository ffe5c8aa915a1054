<study title="A small guest with SMT off">
  <guest max-vcpus="1" memory="192M"/>
  <method size="smoke" rounds="2"/>
  <configuration name="off" smt="off"/>
  <workload file="draw.xml"/>
</study>
