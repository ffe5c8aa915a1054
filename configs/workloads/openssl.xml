<?xml version="1.0" encoding="UTF-8"?>
<workload name="openssl" class="parallel" title="OpenSSL: RSA signatures of 4096 bits" time-limit="2m">
  <reference studies="l1tf mds">OpenSSL: RSA 4096-bit Performance</reference>
  <packages>openssl</packages>
  <!-- It signs for `seconds`, then verifies for as long. From version 3.2, eight more tests follow. -->
  <command shell="bash">
    openssl speed -mr -multi "$threads" -seconds "$seconds" rsa4096 | tee report
  </command>
  <fail-on pattern="(?i)\berror\b|failure|Don't understand"/>
  <!-- The columns have no header. Version 3.2 added two at the end, and any other number is refused. -->
  <metric name="signs" unit="signatures/s" better="higher" separator=":"
          pattern="^\+F2:\d+:4096:([^:\n]+):[^:\n]+(?::[^:\n]+:[^:\n]+)?$"/>
  <!-- A process that died would only be missing from the sum. -->
  <check shell="sh">[ "$(grep -c '^Got: +F2:' report)" -eq "$threads" ]</check>

  <size name="smoke" typical="2s">
    <variable name="seconds" value="1"/>
  </size>
  <size name="standard" typical="8s">
    <variable name="seconds" value="4"/>
  </size>
  <size name="full" typical="20s">
    <variable name="seconds" value="10"/>
  </size>
</workload>
