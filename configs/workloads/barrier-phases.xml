<?xml version="1.0" encoding="UTF-8"?>
<workload name="barrier-phases" class="parallel" title="Short parallel phases with a spinning barrier"
          origin="stand-in" time-limit="2m" systems="linux windows">
  <version pattern="^vmtax-agent (\S+)$">vmtax-agent --version</version>
  <command>vmtax-agent bench barrier-phases threads=${threads} ${length}</command>
  <metric name="phases" unit="phases/s" better="higher" pattern="^phases-per-s (\S+)$"/>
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
