<?xml version="1.0" encoding="UTF-8"?>
<workload name="build-go" class="serial" title="Compiling Go on one processor">
  <packages>golang-go</packages>
  <version pattern=" go(\d\S*)">go version</version>
  <environment name="GOMAXPROCS" value="1"/>
  <!-- Otherwise the work would depend on whether another workload brought a C compiler. -->
  <environment name="CGO_ENABLED" value="0"/>
  <environment name="GOPROXY" value="off"/>
  <command>go build -a -p 1 -o built ${package}</command>
  <check>test -s built</check>
  <metric name="time" unit="ns" better="lower" wall-time="true" scale="1e9"/>
  <reference studies="taa">Go Benchmarks: Test: build</reference>

  <size name="smoke" title="only the package unicode/utf8" time-limit="2m" typical="1s">
    <variable name="package" value="unicode/utf8"/>
  </size>
  <size name="standard" title="only the package runtime" typical="8s" scratch="128M">
    <variable name="package" value="runtime"/>
    <!-- A fresh guest would otherwise spend part of the sample reading the compiler from disk. -->
    <prepare shell="sh">
      cd "$(go env GOROOT)"
      find -L bin pkg/tool src/runtime src/internal -type f -exec cat {} + >/dev/null
    </prepare>
  </size>
  <size name="full" title="the go command" typical="1m" scratch="512M">
    <variable name="package" value="cmd/go"/>
  </size>
</workload>
