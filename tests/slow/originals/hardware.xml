<study>
  <guest vcpus="1" memory="256M"/>
  <method size="smoke" rounds="1"/>
  <configuration name="usual" disk-io="native"/>
  <configuration name="other" memory="320M" machine="pc" cpu-model="Nehalem" bridge="lab0"
                 disk-cache="writethrough"/>
  <workload file="look.xml"/>
</study>
