<?xml version="1.0" encoding="UTF-8"?>
<!-- "parameters" go to host and guest alike. sides="guest" needs no reboot and no privilege.
     kernels="6.1.0-30-amd64 6.12.9-amd64" repeats the three on each of two kernels. -->
<study name="meltdown" title="What the Meltdown and Spectre v2 mitigations cost"
       vulnerability="meltdown" baseline="nopti-nospectre-v2">
  <configuration name="nopti-nospectre-v2" parameters="nopti spectre_v2=off"/>
  <configuration name="nopti" parameters="nopti"/>
  <configuration name="stock"/>

  <workload reference="meltdown"/>
  <!-- What the reference study lacks: the bare cost of entering the kernel, and a control. -->
  <workload name="syscall"/>
  <workload name="arithmetic"/>
</study>
