<?xml version="1.0" encoding="UTF-8"?>
<workload name="graphicsmagick" class="serial" title="GraphicsMagick on a generated picture">
  <packages>graphicsmagick</packages>
  <!-- Much of each operation is serial, so that it keeps only some CPUs of a large guest busy. -->
  <environment name="OMP_NUM_THREADS" value="${threads}"/>
  <!-- Each row is a window on one random walk per colour, which gives a photograph's soft grain. -->
  <file name="picture.pl" substitute="false"><![CDATA[
    use strict;
    use warnings;
    srand 1;
    my ($width, $height) = split /x/, $ARGV[0];
    my @phases = (0, 2, 4);
    my $walk = pack 'C*', map { map { 128 + 120 * sin($_ += rand(0.2) - 0.1) } @phases }
        1 .. $width + $height + 4;
    print "P6 $width $height 255\n";
    print substr $walk, 3 * ($_ + int rand 4), 3 * $width for 1 .. $height;
  ]]></file>
  <setup shell="bash">perl picture.pl "$pixels" | gm convert ppm:- input.mpc</setup>
  <!-- It prints a rate for iterations that failed, too. -->
  <fail-on pattern="^gm [a-z ]+: "/>
  <!-- The rate, since a count of whole iterations would be coarse. -->
  <metric name="iterations" unit="iterations/min" better="higher" scale="60"
          pattern="^Results: .* total (\S+) iter/s "/>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="pixels" value="200x200"/>
    <variable name="seconds" value="0.3"/>
  </size>
  <size name="standard" typical="6s" scratch="64M">
    <variable name="pixels" value="3000x2000"/>
    <variable name="seconds" value="5"/>
  </size>
  <size name="full" typical="65s" scratch="512M">
    <variable name="pixels" value="6000x4000"/>
    <variable name="seconds" value="60"/>
  </size>

  <variant name="rotate" title="rotation">
    <command>gm benchmark -duration ${seconds} convert input.mpc -rotate 90 null:</command>
    <reference studies="taa">GraphicsMagick: Operation: Rotate</reference>
  </variant>
  <variant name="resize" title="resizing">
    <command>gm benchmark -duration ${seconds} convert input.mpc -resize 50% null:</command>
    <reference studies="taa">GraphicsMagick: Operation: Resizing</reference>
  </variant>
  <variant name="noise" title="Gaussian noise">
    <command>
      gm benchmark -duration ${seconds} convert input.mpc -operator all Noise-Gaussian 30% null:
    </command>
    <reference studies="taa">GraphicsMagick: Operation: Noise-Gaussian</reference>
  </variant>
  <variant name="hwb" title="HWB colour space">
    <command>gm benchmark -duration ${seconds} convert input.mpc -colorspace HWB null:</command>
    <reference studies="taa">GraphicsMagick: Operation: HWB Color Space</reference>
  </variant>
</workload>
