<workload systems="windows">
  <file name="a/value.txt">value 7 in ${scratch}</file>
  <command>cmd /c type 'a\value.txt'</command>
  <metric name="value" unit="things" better="higher" pattern="^value (\S+) in C:\\vmtax\\vmtax-work$"/>
</workload>
