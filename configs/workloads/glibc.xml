<?xml version="1.0" encoding="UTF-8"?>
<workload name="glibc" class="serial"
          title="glibc bench (the agent's own C library, statically linked)" origin="re-implementation"
          time-limit="2m">
  <command>vmtax-agent bench glibc-${test} ${length}</command>
  <metric name="call" unit="ns" better="lower" pattern="^ns-per-call (\S+)$"/>

  <size name="smoke" typical="1s">
    <variable name="length" value="count=10000"/>
  </size>
  <size name="standard" typical="5s">
    <variable name="length" value="seconds=5"/>
  </size>
  <size name="full" typical="10s">
    <variable name="length" value="seconds=10"/>
  </size>

  <variant name="ffs" title="ffs">
    <variable name="test" value="ffs"/>
    <reference studies="mds taa">glibc bench: Benchmark: ffs</reference>
  </variant>
  <variant name="ffsll" title="ffsll">
    <variable name="test" value="ffsll"/>
    <reference studies="mds taa">glibc bench: Benchmark: ffsll</reference>
  </variant>
  <variant name="pthread-once" title="pthread_once">
    <variable name="test" value="pthread-once"/>
    <reference studies="mds taa">glibc bench: Benchmark: pthread_once</reference>
  </variant>
  <variant name="exp" title="exp">
    <variable name="test" value="exp"/>
    <reference studies="taa">glibc bench: Benchmark: exp</reference>
  </variant>
  <variant name="modf" title="modf">
    <variable name="test" value="modf"/>
    <reference studies="taa">glibc bench: Benchmark: modf</reference>
  </variant>
  <variant name="sqrt" title="sqrt">
    <variable name="test" value="sqrt"/>
    <reference studies="taa">glibc bench: Benchmark: sqrt</reference>
  </variant>
  <variant name="tanh" title="tanh">
    <variable name="test" value="tanh"/>
    <reference studies="taa">glibc bench: Benchmark: tanh</reference>
  </variant>
</workload>
