<workload title="A random number, by which a reported sample is found in the store" typical="1s">
  <version>echo 1</version>
  <command>shuf -i 100-999 -n 1</command>
  <metric name="number" unit="points" better="higher" pattern="^(\d+)$"/>
</workload>
