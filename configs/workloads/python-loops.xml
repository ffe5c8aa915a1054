<?xml version="1.0" encoding="UTF-8"?>
<workload name="python-loops" class="serial"
          title="Python calls, arithmetic, strings, containers and exceptions" origin="stand-in">
  <packages>python3</packages>
  <file name="loops.py" substitute="false"><![CDATA[
    import sys
    import time


    class Counter:
        def __init__(self) -> None:
            self.total = 0

        def add(self, amount: int) -> None:
            self.total += amount


    def calls(n: int) -> bool:
        counter = Counter()
        for i in range(n):
            counter.add(abs(-i))
        return counter.total == n * (n - 1) // 2


    def arithmetic(n: int) -> bool:
        return sum((i + 0.5) * 2 - i // 3 * 3 - i % 3 for i in range(n)) == n * (n + 1) / 2


    def strings(n: int) -> bool:
        return all(int(f"key:{i}".upper().split(":")[1]) == i for i in range(n))


    def containers(n: int) -> bool:
        table = {i: (i, [i]) for i in range(n)}
        return sorted(table[i][1][0] for i in reversed(range(n))) == list(range(n))


    def exceptions(n: int) -> bool:
        caught = 0
        for i in range(n):
            try:
                raise ValueError(i)
            except ValueError:
                caught += 1
        return caught == n


    rounds = int(sys.argv[1])
    start = time.monotonic()
    for _ in range(rounds):
        for test in calls, arithmetic, strings, containers, exceptions:
            if not test(5000):
                sys.exit(f"wrong result in {test.__name__}")
    print(f"round: {(time.monotonic() - start) * 1000 / rounds:.5f} ms")
  ]]></file>
  <command>python3 -I -S loops.py ${rounds}</command>
  <fail-on pattern="^wrong result|^Traceback"/>
  <metric name="time" unit="ms" better="lower" pattern="^round: (\S+) ms$"/>
  <reference studies="meltdown">PyBench: Total For Average Test Times</reference>
  <original profile="pts/pybench"/>

  <size name="smoke" time-limit="2m" typical="1s"><variable name="rounds" value="3"/></size>
  <size name="standard" typical="6s"><variable name="rounds" value="1200"/></size>
  <size name="full" typical="25s"><variable name="rounds" value="5000"/></size>
</workload>
