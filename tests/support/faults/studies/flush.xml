<study title="A small guest that is never flushed for">
  <guest max-vcpus="1" memory="192M"/>
  <method size="smoke" rounds="1"/>
  <configuration name="unmitigated" flush="never" smt="off"/>
  <workload file="draw.xml"/>
</study>
