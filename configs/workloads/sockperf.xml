<?xml version="1.0" encoding="UTF-8"?>
<workload name="sockperf" class="network" title="Sockperf: UDP over loopback" time-limit="2m">
  <packages>sockperf</packages>
  <variable name="port" value="11111"/>

  <server>
    <start>sockperf server -i 127.0.0.1 -p ${port}</start>
    <!-- A UDP client cannot tell at once that nobody listens, so the kernel is asked. -->
    <probe shell="sh">grep -q ": 0100007F:$(printf %04X "$port") " /proc/net/udp</probe>
  </server>
  <!-- Never with "no-rdtsc": in 3.7 its clock then runs at the wrong speed. -->
  <command>sockperf ${mode} -i 127.0.0.1 -p ${port} -t ${seconds}</command>
  <fail-on pattern="\bERROR\b|No messages were received|No valid observations"/>

  <size name="smoke" typical="4s">
    <variable name="seconds" value="1"/>
  </size>
  <size name="standard" typical="8s">
    <variable name="seconds" value="5"/>
  </size>
  <size name="full" typical="23s">
    <variable name="seconds" value="20"/>
  </size>

  <variant name="throughput" title="messages sent">
    <reference studies="l1tf mds">Sockperf: Test: Throughput</reference>
    <variable name="mode" value="throughput"/>
    <metric name="messages" unit="messages/s" better="higher"
            pattern="Summary: Message Rate is (\S+) \[msg/sec\]"/>
  </variant>
  <variant name="ping-pong" title="half a round trip">
    <reference studies="l1tf mds" metric="latency">Sockperf: Test: Latency Ping Pong</reference>
    <variable name="mode" value="ping-pong"/>
    <require pattern="# dropped messages = (\d+);" equals="0"/>
    <metric name="latency" unit="us" better="lower"
            pattern="Summary: Latency is (\S+) usec\b"/>
    <metric name="p99" unit="us" better="lower" summary="false"
            pattern="---&gt; percentile 99\.000 = +(\S+)$"/>
  </variant>
  <variant name="under-load" title="half a round trip under load">
    <reference studies="l1tf mds" metric="latency">Sockperf: Test: Latency Under Load</reference>
    <variable name="mode" value="under-load"/>
    <variable name="rate" value="10000"/>
    <!-- By default only each hundredth message is answered, which leaves too few for a percentile. -->
    <command>
      sockperf ${mode} -i 127.0.0.1 -p ${port} -t ${seconds} --mps=${rate} --reply-every=10
    </command>
    <!-- A few very slow answers make the mean, so the median stands for this workload. -->
    <metric name="latency" unit="us" better="lower" summary="false"
            pattern="Summary: Latency is (\S+) usec\b"/>
    <metric name="median" unit="us" better="lower"
            pattern="---&gt; percentile 50\.000 = +(\S+)$"/>
    <metric name="p99" unit="us" better="lower" summary="false"
            pattern="---&gt; percentile 99\.000 = +(\S+)$"/>
    <!-- An emulated server would drop most of 10,000 messages a second. -->
    <size name="smoke"><variable name="rate" value="500"/></size>
  </variant>
</workload>
