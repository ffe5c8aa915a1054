<?xml version="1.0" encoding="UTF-8"?>
<workload name="vpxenc" class="serial" title="VP9 encoding of a generated clip with libvpx"
          origin="stand-in">
  <packages>vpx-tools</packages>
  <!-- A texture whose bands drift at different speeds, so that there is motion to search for. -->
  <file name="clip.pl" substitute="false"><![CDATA[
    use strict;
    use warnings;
    srand 1;
    my ($width, $height, $frames) = @ARGV;
    my $phase = 0;
    my $walk = pack 'C*', map { 128 + 100 * sin($phase += rand(0.4) - 0.2) }
        1 .. $width + $height + 4 * $frames + 4;
    my @starts = map { $_ + int rand 4 } 0 .. $height - 1;
    for my $frame (1 .. $frames) {
        print substr $walk, $starts[$_] + $frame * (1 + $_ / 50 % 4), $width for 0 .. $height - 1;
        print substr $walk, $_ + $frame, $width / 2 for 0 .. $height - 1;
    }
  ]]></file>
  <variable name="width" value="1920"/>
  <variable name="height" value="1080"/>
  <setup shell="sh">perl clip.pl "$width" "$height" "$frames" >clip.yuv</setup>
  <!-- libvpx refuses more than 64 threads. -->
  <command shell="sh"><![CDATA[
    exec vpxenc --quiet --codec=vp9 --rt --cpu-used=5 --row-mt=1 --tune="$tune" \
      --threads=$((threads < 64 ? threads : 64)) --target-bitrate=7000 \
      --i420 -w "$width" -h "$height" --ivf -o clip.ivf clip.yuv
  ]]></command>
  <!-- The rate assumes that every frame was encoded. The file's header counts them. -->
  <check shell="sh">test "$(od -An -tu4 -j24 -N4 clip.ivf)" -eq "$frames"</check>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="width" value="64"/>
    <variable name="height" value="64"/>
    <variable name="frames" value="3"/>
    <metric name="frames" unit="frames/s" better="higher" wall-time="true" invert="true" scale="3"/>
  </size>
  <size name="standard" typical="6s" scratch="512M">
    <variable name="frames" value="120"/>
    <metric name="frames" unit="frames/s" better="higher" wall-time="true" invert="true" scale="120"/>
  </size>
  <size name="full" typical="30s" scratch="2G">
    <variable name="frames" value="600"/>
    <metric name="frames" unit="frames/s" better="higher" wall-time="true" invert="true" scale="600"/>
  </size>

  <variant name="psnr" title="tuned for PSNR">
    <variable name="tune" value="psnr"/>
    <reference studies="taa">SVT-VP9: Tuning: PSNR/SSIM Optimized - Input: Bosphorus 1080p</reference>
    <original profile="pts/svt-vp9">
      <option name="tune" value="PSNR/SSIM Optimized"/>
    </original>
  </variant>
  <!-- libvpx has no tuning for VMAF. This is its one perceptual measure. -->
  <variant name="ssim" title="tuned for SSIM">
    <variable name="tune" value="ssim"/>
    <reference studies="taa">SVT-VP9: Tuning: VMAF Optimized - Input: Bosphorus 1080p</reference>
    <original profile="pts/svt-vp9">
      <option name="tune" value="VMAF Optimized"/>
    </original>
  </variant>
</workload>
