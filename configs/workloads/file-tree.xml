<?xml version="1.0" encoding="UTF-8"?>
<workload name="file-tree" class="storage" title="Generated trees of small files" origin="stand-in"
          time-limit="10m" systems="linux windows">
  <variable name="files" value="20000"/>
  <variable name="length" value=""/>
  <version pattern="^vmtax-agent (\S+)$">vmtax-agent --version</version>
  <command>vmtax-agent bench file-tree-${test} trees=${trees} files=${files} ${length}</command>
  <metric name="bandwidth" unit="MiB/s" better="higher" pattern="^mib-per-s (\S+)$"/>

  <size name="smoke" typical="1s" scratch="8M">
    <variable name="trees" value="1"/>
    <variable name="files" value="100"/>
  </size>
  <size name="standard" typical="12s" scratch="600M">
    <variable name="trees" value="1"/>
    <variable name="length" value="seconds=5"/>
  </size>
  <size name="full" typical="1m" scratch="6G" time-limit="30m">
    <variable name="trees" value="10"/>
    <variable name="length" value="seconds=20"/>
  </size>

  <variant name="create" title="writing and syncing sources">
    <variable name="test" value="create"/>
    <reference studies="l1tf mds">Compile Bench: Test: Initial Create</reference>
    <original profile="pts/compilebench">
      <option name="run-test" value="Initial Create"/>
    </original>
  </variant>
  <variant name="compile" title="adding and syncing object files">
    <variable name="test" value="compile"/>
    <prepare>vmtax-agent bench file-tree-create trees=${trees} files=${files}</prepare>
    <reference studies="l1tf">Compile Bench: Test: Compile</reference>
    <original profile="pts/compilebench">
      <option name="run-test" value="Compile"/>
    </original>
  </variant>
  <!-- The files' data is evicted first. Inodes and directories stay cached. -->
  <variant name="read" title="reading both from the disk">
    <variable name="test" value="read"/>
    <prepare>vmtax-agent bench file-tree-create trees=${trees} files=${files}</prepare>
    <prepare>vmtax-agent bench file-tree-compile trees=${trees} files=${files}</prepare>
    <reference studies="l1tf">Compile Bench: Test: Read Compiled Tree</reference>
    <original profile="pts/compilebench">
      <option name="run-test" value="Read Compiled Tree"/>
    </original>
  </variant>
</workload>
