<study name="mixed">
  <guest max-vcpus="1" memory="1G"/>
  <windows template="wine" user="admin" settle="1s" boot-limit="5m"/>
  <method size="smoke" rounds="1"/>
  <configuration name="linux"/>
  <!-- With SMAP, QEMU's emulation faults on the IRET that Wine makes in user mode. -->
  <configuration name="windows" system="windows" guest-features="-smap"/>
  <workload name="syscall"/>
  <workload name="ctx-clock"/>
  <workload name="ethr"/>
  <workload file="words.xml"/>
</study>
