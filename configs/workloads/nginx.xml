<?xml version="1.0" encoding="UTF-8"?>
<workload name="nginx" class="service" title="nginx: a static page over loopback, one worker, fetched by ab"
          scratch="256M">
  <reference studies="l1tf taa" metric="requests">NGINX Benchmark: Static Web Page Serving</reference>
  <packages>nginx apache2-utils</packages>
  <variable name="url" value="http://127.0.0.1:8089/test.html"/>
  <variable name="clients" value="500"/>

  <!-- One worker and an access log, as in upstream's defaults. -->
  <file name="nginx.conf">
    daemon off;
    error_log stderr;
    worker_processes 1;
    pid nginx.pid;
    events { worker_connections 1024; }
    http {
      access_log access.log;
      sendfile on;
      client_body_temp_path temp;
      fastcgi_temp_path temp;
      proxy_temp_path temp;
      scgi_temp_path temp;
      uwsgi_temp_path temp;
      server { listen 127.0.0.1:8089; root .; }
    }
  </file>
  <setup shell="sh">seq -f 'Line %03g of a static web page' 100 >test.html</setup>
  <!-- As root it would change to another user, and place `host` has none. -->
  <server>
    <start>
      unshare --map-user=65534 --map-group=65534 nginx -p ${scratch} -c nginx.conf
    </start>
    <probe>ab -n 1 ${url}</probe>
  </server>
  <!-- The percentiles that ab prints are whole milliseconds. Those in its file are not. -->
  <command shell="sh">
    ab -q -r -e percentiles -c "$clients" $length "$url"
    grep ^99, percentiles
  </command>
  <!-- Error pages and failed requests count towards ab's rate. -->
  <fail-on pattern="^(?:Non-2xx responses|Write errors):"/>
  <require pattern="^Failed requests: +(\S+)$" equals="0"/>
  <require pattern="^Document Length: +(\S+) bytes$" equals="3000"/>
  <metric name="requests" unit="requests/s" better="higher"
          pattern="^Requests per second: +(\S+) \[#/sec\] \(mean\)$"/>
  <metric name="p99" unit="ms" better="lower" summary="false" pattern="^99,(\S+)$" separator=","/>

  <size name="smoke" time-limit="2m" typical="1s" scratch="16M">
    <variable name="clients" value="2"/>
    <variable name="length" value="-n 200"/>
  </size>
  <!-- -t sets the count to 50,000, so -n must follow it. -->
  <size name="standard" typical="6s">
    <variable name="length" value="-t 5 -n 2000000"/>
  </size>
  <size name="full" time-limit="30m" typical="90s">
    <variable name="length" value="-n 2000000"/>
  </size>
</workload>
