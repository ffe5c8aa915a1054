<?xml version="1.0" encoding="UTF-8"?>
<!-- Name your image with the option "windows", or add <windows template="NAME"/>. The host is
     not changed. A <configuration> without "system" adds a Linux guest to the comparison. -->
<study name="meltdown-windows" title="What Kernel VA Shadow costs a Windows guest"
       vulnerability="meltdown" baseline="no-mitigations">
  <configuration name="no-mitigations" system="windows" kva-shadow="off" spectre-v2="off"/>
  <configuration name="kva-shadow" system="windows" kva-shadow="on" spectre-v2="off"/>
  <configuration name="kva-shadow-spectre-v2" system="windows" kva-shadow="on" spectre-v2="on"/>

  <workload name="diskspd"/>
  <workload name="winsat"/>
  <workload name="cachebench"/>
  <workload name="ebizzy"/>
  <workload name="osbench-files"/>
  <workload name="osbench-programs"/>
  <workload name="osbench-memory"/>
  <!-- What the reference study lacks: the bare cost of entering the kernel, and a control. -->
  <workload name="syscall"/>
  <workload name="arithmetic"/>
</study>
