<study>
  <guest vcpus="1" memory="256M" huge-pages="2M" network="lab"/>
  <method size="smoke" rounds="1"/>
  <configuration name="only"/>
  <own-workload name="gateway">
    <command shell="sh">
      busybox ip -4 address | grep -o '192[.0-9]*/24'
      busybox ping -c 3 192.0.2.1
    </command>
    <metric name="answers" unit="packets" better="higher" pattern="(\d+) packets received"/>
  </own-workload>
</study>
