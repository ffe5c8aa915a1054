<workload name="draw" title="A random number from each of two guests, whose sum has three digits" typical="3s">
  <version>echo 1</version>
  <command shell="sh">sleep 2; shuf -i 100-499 -n 1</command>
  <metric name="number" unit="points" better="higher" pattern="^(\d+)$"/>
</workload>
