<?xml version="1.0" encoding="UTF-8"?>
<workload name="encrypt-file" class="serial" title="Encrypting a file with OpenSSL's ChaCha20"
          origin="stand-in">
  <reference studies="mds">Bork File Encrypter: File Encryption Time</reference>
  <original profile="pts/bork"/>
  <packages>openssl</packages>
  <setup>dd if=/dev/zero of=plain bs=1M count=${mib} status=none</setup>
  <command>openssl enc -chacha20 -pbkdf2 -iter 1 -pass pass:vmtax -in plain -out encrypted</command>
  <fail-on pattern="(?i)\berror\b"/>
  <metric name="time" unit="s" better="lower" wall-time="true"/>
  <!-- The salt and its label take 16 bytes. -->
  <check shell="sh">[ "$(stat -c %s encrypted)" -eq $((mib * 1048576 + 16)) ]</check>

  <size name="smoke" time-limit="2m" typical="1s" scratch="16M">
    <variable name="mib" value="4"/>
  </size>
  <size name="standard" typical="7s" scratch="2G">
    <variable name="mib" value="1024"/>
  </size>
  <size name="full" typical="14s" scratch="4G">
    <variable name="mib" value="2048"/>
  </size>
</workload>
