<workload>
  <command shell="sh">
    echo "$(nproc) $(grep -m 1 -o Nehalem /proc/cpuinfo)" \
      "$(grep -o 'Q35\|i440FX' /sys/class/dmi/id/product_name)" \
      "$(cat /sys/block/vdb/queue/write_cache)" "$(busybox ip -4 a | grep -o '192[.0-9]*/24')"
    echo value 1
  </command>
  <metric name="value" unit="things" better="higher" pattern="^value (\S+)$"/>
</workload>
