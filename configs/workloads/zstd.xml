<?xml version="1.0" encoding="UTF-8"?>
<workload name="zstd" class="serial" title="Zstandard at level 19, one thread, on generated input">
  <packages>zstd</packages>
  <!-- The reference's input is an installation disc: mostly compressed data, with some text. -->
  <file name="input.pl" substitute="false"><![CDATA[
    use strict;
    use warnings;
    srand 1;
    my ($left) = @ARGV;
    my @words = map { join '', map { chr 97 + rand 26 } 0 .. 1 + rand 8 } 1 .. 2000;
    while ($left > 0) {
        my $block = join ' ', map { $words[rand rand @words] } 1 .. 1200;
        $block .= pack 'V*', map { rand 2**32 } 1 .. 14000;
        print substr $block, 0, $left;
        $left -= length $block;
    }
  ]]></file>
  <setup shell="sh">perl input.pl "$bytes" >input</setup>
  <command>zstd -19 -T1 -q input -o input.zst</command>
  <check shell="bash">zstd -dc input.zst | cmp - input</check>
  <metric name="time" unit="s" better="lower" wall-time="true"/>
  <reference studies="l1tf">Zstd Compression: Compressing ubuntu-16.04.3-server-i386.img, Compression Level 19</reference>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="bytes" value="262144"/>
  </size>
  <size name="standard" typical="8s" scratch="64M">
    <variable name="bytes" value="12582912"/>
  </size>
  <!-- One thread keeps its pace, so the reference's 796 MiB would only take twelve times as long. -->
  <size name="full" typical="45s" scratch="256M">
    <variable name="bytes" value="67108864"/>
  </size>
</workload>
