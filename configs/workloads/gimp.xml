<?xml version="1.0" encoding="UTF-8"?>
<workload name="gimp" class="serial" title="GIMP on generated JPEG pictures">
  <packages>gimp graphicsmagick</packages>
  <!-- The first start asks every plug-in what it offers, so keep the profile that it leaves. After a
       script's error, GIMP 3 would wait for ever unless told to quit, which GIMP 2 cannot be. -->
  <install name="gimp"><![CDATA[
    version=$(gimp-console --version | sed 's/.* \([0-9]*\)\..*/\1/')
    quit=--quit
    [ "$version" -gt 2 ] || quit=
    cat >batch <<END
    #!/bin/sh
    export GIMP${version}_DIRECTORY="\$PWD/profile"
    exec gimp-console --batch-interpreter=plug-in-script-fu-eval $quit "\$@" -b '(gimp-quit 0)'
    END
    chmod +x batch
    ./batch -i
    test -s profile/pluginrc
  ]]></install>
  <!-- The procedures that GIMP 3 has renamed or given other arguments. -->
  <file name="calls.scm">
    (define is-old (char=? (string-ref (car (gimp-version)) 0) #\2))
    (define quarter (if is-old ROTATE-90 ROTATE-DEGREES90))
    (define (open-picture name)
      (car (if is-old (gimp-file-load RUN-NONINTERACTIVE name name)
                      (gimp-file-load RUN-NONINTERACTIVE name))))
    (define (layer-of image)
      (if is-old (car (gimp-image-get-active-layer image))
                 (vector-ref (car (gimp-image-get-layers image)) 0)))
    (define (save-picture image name)
      (if is-old (gimp-file-save RUN-NONINTERACTIVE image (layer-of image) name name)
                 (gimp-file-save RUN-NONINTERACTIVE image name -1)))
    (define (unsharp-mask image layer)
      (if is-old (plug-in-unsharp-mask RUN-NONINTERACTIVE image layer 15 0.6 0)
                 (gimp-drawable-merge-new-filter layer "gegl:unsharp-mask" 0 LAYER-MODE-REPLACE 1.0
                                                 "std-dev" 15.0 "scale" 0.6 "threshold" 0.0)))
  </file>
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
    ./batch -i -b '(load "calls.scm") (open-picture "1.jpg")'
  </prepare>
  <command>
    ./batch ${options}
      -b '(load "calls.scm")
          (do ((i 1 (+ i 1))) ((> i ${pictures}))
            (let* ((from (string-append (number->string i) ".jpg"))
                   (image (open-picture from))
                   (layer (layer-of image)))
              ${operation}
              (save-picture image (string-append "done-" from))
              (gimp-image-delete image)))'
  </command>
  <!-- GIMP 2 ends with status 0 after a script's error. -->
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
      shopt -s nullglob
      ln -s /usr/lib/{,*/}gimp/*/plug-ins/{script-fu,file-jpeg} profile/plug-ins
      echo '(plug-in-path "${gimp_dir}/plug-ins")' >>profile/gimprc
      # GIMP 3 crashes without its own scripts.
      if [ -d /usr/share/gimp/2.0/scripts ]; then
        ln -s /usr/share/gimp/2.0/scripts/*.init profile/scripts
        echo '(script-fu-path "${gimp_dir}/scripts")' >>profile/gimprc
      fi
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
    <variable name="operation" value="(unsharp-mask image layer)"/>
    <reference studies="l1tf meltdown mds">GIMP: Test: unsharp-mask</reference>
  </variant>
  <variant name="resize" title="resizing">
    <variable name="operation" value="(gimp-image-scale image 600 400)"/>
    <reference studies="l1tf meltdown mds">GIMP: Test: resize</reference>
    <size name="smoke"><variable name="operation" value="(gimp-image-scale image 32 24)"/></size>
  </variant>
  <variant name="rotate" title="rotation">
    <variable name="operation" value="(gimp-image-rotate image quarter)"/>
    <reference studies="l1tf mds">GIMP: Test: rotate</reference>
  </variant>
  <variant name="auto-levels" title="automatic levels">
    <variable name="operation" value="(gimp-drawable-levels-stretch layer)"/>
    <reference studies="l1tf meltdown mds">GIMP: Test: auto-levels</reference>
  </variant>
</workload>
