<?xml version="1.0" encoding="UTF-8"?>
<workload name="octave-scripts" class="serial"
          title="Starts of GNU Octave that each invert, transform and sort a matrix" origin="stand-in">
  <!-- The reference BLAS has one thread. Naming it keeps apt from choosing another. -->
  <packages>octave libblas3 liblapack3</packages>
  <environment name="OMP_NUM_THREADS" value="${threads}"/>
  <file name="matrix.m">
    fftw("threads", 1);
    rand("state", 1);
    n = ${order};
    a = rand(n) + n * eye(n);
    inverse_error = norm(a * inv(a) - eye(n), 1);
    transform_error = norm(ifft2(fft2(a)) - a, 1);
    if (1e-6 > inverse_error + transform_error &amp;&amp; issorted(sort(a(:))))
      disp("verified");
    else
      error("wrong result");
    end
  </file>
  <!-- A fresh guest would otherwise spend part of the sample reading Octave from disk. -->
  <prepare>octave-cli --norc --no-history --eval '1;'</prepare>
  <command shell="sh">
    for start in $(seq "$starts"); do octave-cli --norc --no-history --quiet matrix.m; done
  </command>
  <fail-on pattern="^error: "/>
  <require pattern="^verified$"/>
  <metric name="time" unit="s" better="lower" wall-time="true"/>
  <reference studies="taa">GNU Octave Benchmark</reference>
  <original profile="system/octave-benchmark"/>

  <variable name="order" value="500"/>
  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="order" value="16"/>
    <variable name="starts" value="1"/>
  </size>
  <size name="standard" typical="6s"><variable name="starts" value="12"/></size>
  <size name="full" typical="20s"><variable name="starts" value="40"/></size>
</workload>
