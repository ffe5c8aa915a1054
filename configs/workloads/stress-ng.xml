<?xml version="1.0" encoding="UTF-8"?>
<workload name="stress-ng" class="parallel" title="stress-ng" time-limit="3m">
  <packages>stress-ng</packages>
  <variable name="lighter" value=""/>
  <command>
    stress-ng --${stressor} ${threads} ${lighter} --timeout ${seconds} --no-rand-seed --metrics-brief
  </command>
  <fail-on pattern="^stress-ng: (?:fail|error):|\bskipping\b|\bunsuccessful\b"/>
  <require pattern="\] successful run completed"/>
  <!-- Versions differ in the stream and in the tag before the table. Both lines of the header are
       part of the pattern, in case the columns move. -->
  <metric name="operations" unit="bogo ops/s" better="higher" pattern="(?x)
          \]\ stressor\ +bogo\ ops\ +real\ time\ +usr\ time\ +sys\ time\ +bogo\ ops/s\ .*\n
          .*\](?:\ +\(secs\)){3}\ +\(real\ time\).*\n
          .*\]\ ${stressor}(?:\ +\S+){4}\ +(\S+)\ "/>

  <size name="smoke" typical="1s">
    <variable name="seconds" value="1"/>
  </size>
  <size name="standard" typical="5s">
    <variable name="seconds" value="5"/>
  </size>
  <size name="full" typical="30s">
    <variable name="seconds" value="30"/>
  </size>

  <variant name="sem" class="scheduler" title="POSIX semaphores">
    <reference studies="l1tf mds taa">Stress-NG: Test: Semaphores</reference>
    <variable name="stressor" value="sem"/>
  </variant>
  <variant name="sock" class="scheduler" title="sockets">
    <reference studies="l1tf mds taa">Stress-NG: Test: Socket Activity</reference>
    <variable name="stressor" value="sock"/>
  </variant>
  <variant name="switch" class="scheduler" title="context switches">
    <reference studies="l1tf mds">Stress-NG: Test: Context Switching</reference>
    <variable name="stressor" value="switch"/>
  </variant>
  <variant name="msg" class="scheduler" title="System V messages">
    <reference studies="l1tf mds taa">Stress-NG: Test: System V Message Passing</reference>
    <variable name="stressor" value="msg"/>
  </variant>
  <variant name="matrix" title="matrix arithmetic">
    <reference studies="l1tf">Stress-NG: Test: Matrix Math</reference>
    <variable name="stressor" value="matrix"/>
    <size name="smoke">
      <variable name="lighter" value="--matrix-size=32"/>
    </size>
  </variant>
  <variant name="vecmath" title="vector arithmetic">
    <reference studies="l1tf">Stress-NG: Test: Vector Math</reference>
    <variable name="stressor" value="vecmath"/>
  </variant>
  <variant name="str" title="string functions">
    <reference studies="taa">Stress-NG: Test: Glibc C String Functions</reference>
    <variable name="stressor" value="str"/>
  </variant>
</workload>
