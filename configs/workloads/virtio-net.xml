<?xml version="1.0" encoding="UTF-8"?>
<!-- In place host there is no card to cross, and both ends share a loopback. -->
<workload name="virtio-net" class="network" title="TCP between guest and host" time-limit="2m">
  <variable name="port" value="5201"/>

  <size name="smoke" typical="3s">
    <variable name="seconds" value="1"/>
  </size>
  <size name="standard" typical="8s">
    <variable name="seconds" value="5"/>
  </size>
  <size name="full" typical="23s">
    <variable name="seconds" value="20"/>
  </size>

  <variant name="latency" title="a round trip">
    <packages>sockperf</packages>
    <!-- iperf's connections linger on its port, and sockperf cannot bind a port that has any. -->
    <variable name="port" value="5202"/>
    <server on="host">
      <start>sockperf server --tcp -i ${peer} -p ${port}</start>
      <probe shell="bash">exec 3&lt;&gt;"/dev/tcp/$peer/$port"</probe>
    </server>
    <command>sockperf ping-pong --tcp --full-rtt -i ${peer} -p ${port} -t ${seconds}</command>
    <fail-on pattern="\bERROR\b|No messages were received|No valid observations"/>
    <require pattern="# dropped messages = (\d+);" equals="0"/>
    <metric name="latency" unit="us" better="lower" pattern="Summary: Round trip is (\S+) usec\b"/>
    <metric name="p99" unit="us" better="lower" summary="false"
            pattern="---&gt; percentile 99\.000 = +(\S+)$"/>
  </variant>

  <variant name="throughput" title="one stream out of the guest">
    <packages>iperf</packages>
    <server on="host">
      <start>iperf --server --bind ${peer} --port ${port}</start>
      <probe shell="bash">exec 3&lt;&gt;"/dev/tcp/$peer/$port"</probe>
    </server>
    <command>iperf --client ${peer} --port ${port} --time ${seconds} --format k --parallel 1</command>
    <fail-on pattern="(?i)failed|error|refused"/>
    <metric name="throughput" unit="Mbit/s" better="higher" pattern="KBytes +(\S+) Kbits/sec$"
            scale="1e-3"/>
  </variant>

  <variant name="streams" title="many streams out of the guest">
    <packages>iperf</packages>
    <variable name="streams" value="32"/>
    <server on="host">
      <start>iperf --server --bind ${peer} --port ${port}</start>
      <probe shell="bash">exec 3&lt;&gt;"/dev/tcp/$peer/$port"</probe>
    </server>
    <command>
      iperf --client ${peer} --port ${port} --time ${seconds} --format k --parallel ${streams}
            --sum-only
    </command>
    <fail-on pattern="(?i)failed|error|refused"/>
    <metric name="throughput" unit="Mbit/s" better="higher" scale="1e-3"
            pattern="^\[SUM.* KBytes +(\S+) Kbits/sec$"/>
    <size name="smoke"><variable name="streams" value="4"/></size>
  </variant>

  <variant name="streams-in" title="many streams of small writes into the guest">
    <packages>iperf</packages>
    <variable name="streams" value="32"/>
    <server on="host">
      <start>iperf --server --bind ${peer} --port ${port}</start>
      <probe shell="bash">exec 3&lt;&gt;"/dev/tcp/$peer/$port"</probe>
    </server>
    <command>
      iperf --client ${peer} --port ${port} --time ${seconds} --format k --parallel ${streams}
            --sum-only --reverse --len 256 --nodelay
    </command>
    <fail-on pattern="(?i)failed|error|refused"/>
    <metric name="throughput" unit="Mbit/s" better="higher" scale="1e-3"
            pattern="^\[SUM.* KBytes +(\S+) Kbits/sec$"/>
    <size name="smoke"><variable name="streams" value="4"/></size>
  </variant>
</workload>
