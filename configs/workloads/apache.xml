<?xml version="1.0" encoding="UTF-8"?>
<workload name="apache" class="service" title="Apache: a static page over loopback" scratch="256M">
  <packages>apache2-bin apache2-utils</packages>
  <variable name="url" value="http://127.0.0.1:8088/test.html"/>

  <file name="httpd.conf">
    LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
    LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
    ServerName localhost
    Listen 127.0.0.1:8088
    DocumentRoot .
    DefaultRuntimeDir .
    PidFile httpd.pid
    ErrorLog error.log
    CustomLog access.log "%h %l %u %t \"%r\" %>s %b"
  </file>
  <setup shell="sh">seq -f 'Line %03g of a static web page' 100 >test.html</setup>
  <!-- As root it would change to another user, and place `host` has none. -->
  <server>
    <start>
      unshare --map-user=65534 --map-group=65534 apache2 -d ${scratch} -f httpd.conf -DFOREGROUND
    </start>
    <probe>ab -n 1 ${url}</probe>
  </server>

  <size name="smoke" time-limit="2m" typical="1s" scratch="16M"/>
  <size name="standard" typical="7s"/>
  <size name="full" time-limit="30m" typical="60s"/>

  <variant name="ab" title="fetched by ab">
    <reference studies="l1tf taa" metric="requests">Apache Benchmark: Static Web Page Serving</reference>
    <variable name="clients" value="100"/>
    <!-- The percentiles that ab prints are whole milliseconds. Those in its file are not. -->
    <command shell="sh">
      ab -q -e percentiles -c "$clients" $length "$url"
      grep ^99, percentiles
    </command>
    <!-- Error pages and failed requests count towards ab's rate. -->
    <fail-on pattern="^(?:Non-2xx responses|Write errors):"/>
    <require pattern="^Failed requests: +(\S+)$" equals="0"/>
    <require pattern="^Document Length: +(\S+) bytes$" equals="3000"/>
    <metric name="requests" unit="requests/s" better="higher"
            pattern="^Requests per second: +(\S+) \[#/sec\] \(mean\)$"/>
    <metric name="p99" unit="ms" better="lower" summary="false" pattern="^99,(\S+)$" separator=","/>
    <size name="smoke">
      <variable name="clients" value="2"/>
      <variable name="length" value="-n 200"/>
    </size>
    <!-- -t sets the count to 50,000, so -n must follow it. -->
    <size name="standard">
      <variable name="length" value="-t 5 -n 2000000"/>
    </size>
    <size name="full">
      <variable name="length" value="-n 1000000"/>
    </size>
  </variant>

  <variant name="siege" title="fetched by siege">
    <reference studies="l1tf">Apache Siege: Concurrent Users: 50</reference>
    <packages>siege</packages>
    <variable name="users" value="50"/>
    <!-- In place of Debian's settings, which follow links and ask for compression. -->
    <file name="siegerc">
      json_output = true
      logging = false
      parser = false
      protocol = HTTP/1.1
      connection = close
      accept-encoding = identity
    </file>
    <!-- Siege's own time limit cancels requests half-way, so the work is fixed. -->
    <file name="job" executable="true">
      #!/bin/sh
      exec siege --rc=siegerc --benchmark --concurrent=${users} --reps="$1" ${url}
    </file>
    <command shell="sh">./job "$(cat amount)"</command>
    <fail-on pattern="\[(?:error|alert|fatal)\]"/>
    <require pattern='"failed_transactions":\s+(\d+),' equals="0"/>
    <!-- A 404 is a transaction, and neither successful nor failed. -->
    <fail-on pattern='"transactions":\s+(\d+),[^}]*"successful_transactions":\s+(?!\1,)\d'/>
    <metric name="transactions" unit="transactions/s" better="higher"
            pattern='"transaction_rate":\s+(\S+),$'/>
    <size name="smoke">
      <variable name="users" value="2"/>
      <file name="amount">150</file>
    </size>
    <!-- The trials also let Apache start its processes. -->
    <size name="standard" typical="9s">
      <prepare>vmtax-agent bench size-batch batch=20 seconds=5</prepare>
    </size>
    <size name="full">
      <file name="amount">10000</file>
    </size>
  </variant>
</workload>
