<?xml version="1.0" encoding="UTF-8"?>
<workload name="gimp" class="serial" title="GIMP on generated JPEG pictures">
  <packages>gimp graphicsmagick</packages>
  <!-- The first start asks every plug-in what it offers, so keep the profile that it leaves. -->
  <install name="gimp">
    GIMP2_DIRECTORY=$PWD/profile gimp-console -i -b '(gimp-quit 0)'
    test -s profile/pluginrc
  </install>
  <environment name="GIMP2_DIRECTORY" value="${scratch}/profile"/>
  <variable name="options" value="-i"/>
  <!-- Each row is a window on one random walk per colour, which gives a photograph's soft grain. -->
  <file name="picture.pl" substitute="false"><![CDATA[
    use strict;
    use warnings;
    srand 1;
    my ($width, $height) = split /x/, $ARGV[0];
    my @phases = (0, 2, 4);
    my $walk = pack 'C*', map { map { 128 + 100 * sin($_ += rand(0.2) - 0.1) } @phases }
        1 .. $width + $height + 4;
    print "P6 $width $height 255\n";
    print substr $walk, 3 * ($_ + int rand 4), 3 * $width for 1 .. $height;
  ]]></file>
  <setup shell="bash"><![CDATA[
    cp -r /opt/vmtax/gimp/. .
    echo "(num-processors $((threads < 64 ? threads : 64)))" >profile/gimprc
    perl picture.pl "$pixels" | gm convert ppm:- -quality 90 1.jpg
    for ((i = 2; i <= pictures; i++)); do cp 1.jpg $i.jpg; done
  ]]></setup>
  <!-- A fresh guest would otherwise read GIMP's libraries from its disk during the sample. -->
  <prepare>
    gimp-console -i -b '(gimp-file-load RUN-NONINTERACTIVE "1.jpg" "1.jpg")' -b '(gimp-quit 0)'
  </prepare>
  <command>
    gimp-console ${options}
      -b '(do ((i 1 (+ i 1))) ((> i ${pictures}))
            (let* ((from (string-append (number->string i) ".jpg"))
                   (to (string-append "done-" from))
                   (image (car (gimp-file-load RUN-NONINTERACTIVE from from)))
                   (layer (car (gimp-image-get-active-layer image))))
              ${operation}
              (gimp-file-save RUN-NONINTERACTIVE image layer to to)
              (gimp-image-delete image)))'
      -b '(gimp-quit 0)'
  </command>
  <!-- GIMP ends with status 0 after a script's error. -->
  <fail-on pattern="batch command experienced|GIMP-Error"/>
  <require pattern="^batch command executed successfully$"/>
  <check shell="bash"><![CDATA[
    for ((i = 1; i <= pictures; i++)); do test -s done-$i.jpg; done
  ]]></check>
  <metric name="time" unit="s" better="lower" wall-time="true"/>

  <size name="smoke" time-limit="3m" typical="2s">
    <!-- Starting is nearly all the work here, so show GIMP only the modules that it needs. -->
    <variable name="options" value="-idf"/>
    <environment name="GEGL_PATH" value="${scratch}/gegl"/>
    <prepare shell="bash"><![CDATA[
      mkdir gegl
      ln -s /usr/lib/*/gegl-0.4/{gegl-*,npd,seamless-clone*,transformops}.so gegl
      ln -s /usr/lib/gimp/2.0/plug-ins/{script-fu/script-fu,file-jpeg/file-jpeg} profile/plug-ins
      ln -s /usr/share/gimp/2.0/scripts/*.init profile/scripts
      echo '(plug-in-path "${gimp_dir}/plug-ins")' >>profile/gimprc
      echo '(script-fu-path "${gimp_dir}/scripts")' >>profile/gimprc
    ]]></prepare>
    <variable name="pixels" value="64x48"/>
    <variable name="pictures" value="1"/>
  </size>
  <size name="standard" typical="7s" scratch="64M">
    <variable name="pixels" value="3000x2000"/>
    <variable name="pictures" value="3"/>
  </size>
  <!-- About the reference's 65 MB of photographs. -->
  <size name="full" time-limit="30m" typical="40s" scratch="256M">
    <variable name="pixels" value="4500x3000"/>
    <variable name="pictures" value="12"/>
  </size>

  <variant name="unsharp-mask" title="unsharp mask">
    <variable name="operation" value="(plug-in-unsharp-mask RUN-NONINTERACTIVE image layer 15 0.6 0)"/>
    <reference studies="l1tf meltdown mds">GIMP: Test: unsharp-mask</reference>
  </variant>
  <variant name="resize" title="resizing">
    <variable name="operation" value="(gimp-image-scale image 600 400)"/>
    <reference studies="l1tf meltdown mds">GIMP: Test: resize</reference>
    <size name="smoke"><variable name="operation" value="(gimp-image-scale image 32 24)"/></size>
  </variant>
  <variant name="rotate" title="rotation">
    <variable name="operation" value="(gimp-image-rotate image ROTATE-90)"/>
    <reference studies="l1tf mds">GIMP: Test: rotate</reference>
  </variant>
  <variant name="auto-levels" title="automatic levels">
    <variable name="operation" value="(gimp-drawable-levels-stretch layer)"/>
    <reference studies="l1tf meltdown mds">GIMP: Test: auto-levels</reference>
  </variant>
</workload>
