<?xml version="1.0" encoding="UTF-8"?>
<workload name="barrier-phases" class="parallel" title="Short parallel phases with a barrier that spins and then sleeps"
          origin="stand-in" time-limit="2m" systems="linux windows">
  <version pattern="^vmtax-agent (\S+)$">vmtax-agent --version</version>
  <command>vmtax-agent bench barrier-phases threads=${threads} ${length}</command>
  <!-- Each thread shades a band in each phase, so a guest with half the vCPUs does half the work. -->
  <metric name="bands" unit="bands/s" better="higher" pattern="^bands-per-s (\S+)$"/>
  <reference studies="l1tf">
    TTSIOD 3D Renderer: Phong Rendering With Soft-Shadow Mapping
  </reference>
  <original profile="pts/ttsiod-renderer"/>

  <size name="smoke" typical="1s">
    <variable name="length" value="seconds=0.2"/>
  </size>
  <size name="standard" typical="5s">
    <variable name="length" value="seconds=5"/>
  </size>
  <size name="full" typical="20s">
    <variable name="length" value="seconds=20"/>
  </size>
</workload>
