<?xml version="1.0" encoding="UTF-8"?>
<workload name="php-loops" class="serial" title="PHP calls, arithmetic, strings and arrays"
          origin="stand-in">
  <packages>php-cli</packages>
  <version pattern="^PHP (\S+)">php -n -v</version>
  <file name="loops.php" substitute="false"><![CDATA[
    <?php
    declare(strict_types=1);

    function add(int $a, int $b): int {
        return $a + $b;
    }

    function calls(int $n): bool {
        for ($i = $total = 0; $i < $n; $i++)
            $total = add($total, abs(-$i));
        return $total === intdiv($n * ($n - 1), 2);
    }

    function arithmetic(int $n): bool {
        for ($i = $total = 0; $i < $n; $i++)
            $total += ($i + 0.5) * 2 - ($i >> 2 << 2) - $i % 4;
        return $total == $n * ($n + 1) / 2;
    }

    function strings(int $n): bool {
        for ($i = $right = 0; $i < $n; $i++)
            $right += (int)((int)explode(':', strtoupper("key:$i"))[1] === $i);
        return $right === $n;
    }

    function arrays(int $n): bool {
        for ($i = $n, $table = []; $i > 0; $i--)
            $table["key$i"] = $i;
        sort($table);
        return $table === range(1, $n);
    }

    $start = hrtime(true);
    $rounds = 0;
    do {
        foreach (['calls', 'arithmetic', 'strings', 'arrays'] as $test)
            $test(1000) or throw new Exception("wrong result in $test");
        $rounds++;
        $elapsed = (hrtime(true) - $start) / 1e9;
    } while ($elapsed < (float)$argv[1]);
    printf("rate: %.3F rounds/s\n", $rounds / $elapsed);
  ]]></file>
  <!-- Without an ini file there is no JIT compiler. -->
  <command>php -n loops.php ${seconds}</command>
  <!-- PHP carries on after a warning. -->
  <fail-on pattern="^(PHP )?(Fatal error|Warning|Notice|Deprecated):"/>
  <metric name="rounds" unit="rounds/s" better="higher" pattern="^rate: (\S+) rounds/s$"/>
  <reference studies="meltdown">PHPBench: PHP Benchmark Suite</reference>
  <original profile="pts/phpbench"/>

  <size name="smoke" time-limit="2m" typical="1s"><variable name="seconds" value="0.2"/></size>
  <size name="standard" typical="5s"><variable name="seconds" value="5"/></size>
  <size name="full" typical="30s"><variable name="seconds" value="30"/></size>
</workload>
