<?xml version="1.0" encoding="UTF-8"?>
<workload name="nginx-wrk" class="service" time-limit="3m" scratch="16M"
          title="nginx: a static page over loopback, a worker for each CPU, fetched by wrk">
  <packages>nginx wrk</packages>
  <variable name="port" value="8090"/>
  <variable name="clients" value="${threads*8}"/>

  <!-- With reuseport the kernel spreads the connections, and no worker is left without any. -->
  <file name="nginx.conf">
    daemon off;
    error_log stderr;
    worker_processes ${threads};
    pid nginx.pid;
    events { worker_connections 1024; }
    http {
      access_log off;
      sendfile on;
      tcp_nopush on;
      keepalive_requests 1000000000;
      client_body_temp_path temp;
      fastcgi_temp_path temp;
      proxy_temp_path temp;
      scgi_temp_path temp;
      uwsgi_temp_path temp;
      server { listen 127.0.0.1:${port} reuseport; root .; }
    }
  </file>
  <!-- wrk's own summary changes its units with the size of the figures. -->
  <file name="report.lua">
    done = function(summary, latency)
      local errors = summary.errors
      print(string.format("rate %.1f", summary.requests / summary.duration * 1e6))
      print(string.format("mean-us %.1f", latency.mean))
      print(string.format("p99-us %d", latency:percentile(99)))
      print(string.format("failed %d", errors.connect + errors.read + errors.write + errors.status))
    end
  </file>
  <setup shell="sh">seq -f 'Line %03g of a static web page' 100 >test.html</setup>
  <!-- As root it would change to another user, and place `host` has none. -->
  <server>
    <start>
      unshare --map-user=65534 --map-group=65534 nginx -p ${scratch} -c nginx.conf
    </start>
    <probe shell="bash"><![CDATA[
      exec 3<>"/dev/tcp/127.0.0.1/$port"
      printf 'GET /test.html HTTP/1.0\r\n\r\n' >&3
      grep -q '^Line 100 ' <&3
    ]]></probe>
  </server>
  <!-- An answer that takes longer than the timeout would be missing from the percentiles. -->
  <command>
    wrk --threads ${threads} --connections ${clients} --duration ${seconds} --timeout 30
        --script report.lua http://127.0.0.1:${port}/test.html
  </command>
  <require pattern="^failed (\S+)$" equals="0"/>
  <metric name="requests" unit="requests/s" better="higher" pattern="^rate (\S+)$"/>
  <metric name="mean" unit="us" better="lower" pattern="^mean-us (\S+)$" summary="false"/>
  <metric name="p99" unit="us" better="lower" pattern="^p99-us (\S+)$" summary="false"/>

  <size name="smoke" typical="1s">
    <variable name="clients" value="${threads}"/>
    <variable name="seconds" value="1"/>
  </size>
  <size name="standard" typical="6s">
    <variable name="seconds" value="5"/>
  </size>
  <size name="full" typical="31s">
    <variable name="seconds" value="30"/>
  </size>
</workload>
