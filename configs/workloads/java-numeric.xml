<?xml version="1.0" encoding="UTF-8"?>
<workload name="java-numeric" class="serial" title="Five numeric kernels in Java, one thread"
          origin="stand-in">
  <packages>default-jdk-headless</packages>
  <version pattern="\(build (\S+)\)">java -version</version>
  <install name="java-numeric"><![CDATA[
    cat >Numeric.java <<'END'
    import java.util.Random;
    import java.util.function.DoubleSupplier;

    /** Each kernel works on data that fits a cache, and returns its count of operations. */
    class Numeric {
        static final int POINTS = 1024, SIDE = 100, ROWS = 1000, PER_ROW = 5;
        static final Random random = new Random(1);
        static final double[] re = new double[POINTS], im = new double[POINTS];
        static final double[] ones = new double[ROWS], product = new double[ROWS];
        static final double[] entries = new double[ROWS * PER_ROW];
        static final int[] columns = random.ints(ROWS * PER_ROW, 0, ROWS).toArray();
        static final double[][] grid = new double[SIDE][], dense = new double[SIDE][];
        static final double[][] factors = new double[SIDE][SIDE];

        static void require(boolean right) {
            if (!right) throw new AssertionError("wrong result");
        }

        static double fft() {
            for (int i = 0; i < POINTS; i++) re[i] = im[i] = i == 1 ? 1 : 0;
            for (int half = POINTS / 2; half > 0; half /= 2) {
                double cos = Math.cos(Math.PI / half), sin = -Math.sin(Math.PI / half), c = 1, s = 0;
                for (int k = 0; k < half; k++) {
                    for (int a = k, b = k + half; a < POINTS; a += 2 * half, b += 2 * half) {
                        double x = re[a] - re[b], y = im[a] - im[b];
                        re[a] += re[b];
                        im[a] += im[b];
                        re[b] = x * c - y * s;
                        im[b] = x * s + y * c;
                    }
                    double next = c * cos - s * sin;
                    s = c * sin + s * cos;
                    c = next;
                }
            }
            // An impulse has a flat spectrum.
            require(Math.abs(Math.hypot(re[777], im[777]) - Math.sqrt(2)) < 1e-9);
            return 5.0 * POINTS * Integer.numberOfTrailingZeros(POINTS);
        }

        static double relaxation() {
            for (int i = 1; i < SIDE - 1; i++) {
                double[] above = grid[i - 1], row = grid[i], below = grid[i + 1];
                for (int j = 1; j < SIDE - 1; j++)
                    row[j] = 0.3 * (above[j] + below[j] + row[j - 1] + row[j + 1]) - 0.2 * row[j];
            }
            require(Math.abs(grid[SIDE / 2][SIDE / 2]) < 2);
            return 6.0 * (SIDE - 2) * (SIDE - 2);
        }

        static double monteCarlo() {
            int inside = 0, throwsMade = 10000;
            for (int i = 0; i < throwsMade; i++) {
                double x = random.nextDouble(), y = random.nextDouble();
                if (x * x + y * y < 1) inside++;
            }
            require(Math.abs(4.0 * inside / throwsMade - Math.PI) < 0.2);
            return 4.0 * throwsMade;
        }

        static double sparse() {
            for (int row = 0; row < ROWS; row++) {
                double sum = 0;
                for (int k = row * PER_ROW; k < (row + 1) * PER_ROW; k++)
                    sum += entries[k] * ones[columns[k]];
                product[row] = sum;
            }
            require(product[ROWS - 1] == 0.5 * PER_ROW);
            return 2.0 * ROWS * PER_ROW;
        }

        /** The diagonal dominates, so no pivoting is needed. */
        static double lu() {
            for (int i = 0; i < SIDE; i++) System.arraycopy(dense[i], 0, factors[i], 0, SIDE);
            for (int k = 0; k < SIDE; k++)
                for (int i = k + 1; i < SIDE; i++) {
                    double[] pivot = factors[k], row = factors[i];
                    double multiple = row[k] /= pivot[k];
                    for (int j = k + 1; j < SIDE; j++) row[j] -= multiple * pivot[j];
                }
            int last = SIDE - 1;
            double corner = factors[last][last];
            for (int k = 0; k < last; k++) corner += factors[last][k] * factors[k][last];
            require(Math.abs(corner - dense[last][last]) < 1e-9);
            return 2.0 * SIDE * SIDE * SIDE / 3;
        }

        static double megaflops(DoubleSupplier kernel, double seconds) {
            double operations = 0;
            long start = System.nanoTime(), elapsed;
            do {
                for (int i = 0; i < 4; i++) operations += kernel.getAsDouble();
            } while ((elapsed = System.nanoTime() - start) < seconds * 1e9);
            return operations * 1e3 / elapsed;
        }

        static double measure(String name, DoubleSupplier kernel, double seconds) {
            megaflops(kernel, seconds / 4); // lets the JIT compiler finish
            return report(name, megaflops(kernel, seconds));
        }

        static double report(String name, double rate) {
            System.out.println(name + ": " + (float) rate + " Mflop/s");
            return rate;
        }

        public static void main(String[] args) {
            double seconds = Double.parseDouble(args[0]);
            java.util.Arrays.fill(ones, 1);
            java.util.Arrays.fill(entries, 0.5);
            for (int i = 0; i < SIDE; i++) {
                grid[i] = random.doubles(SIDE).toArray();
                dense[i] = random.doubles(SIDE).toArray();
                dense[i][i] += SIDE;
            }
            double sum = measure("fft", Numeric::fft, seconds)
                + measure("relaxation", Numeric::relaxation, seconds)
                + measure("monte-carlo", Numeric::monteCarlo, seconds)
                + measure("sparse", Numeric::sparse, seconds)
                + measure("lu", Numeric::lu, seconds);
            report("mean", sum / 5);
        }
    }
    END
    javac -XDstringConcat=inline Numeric.java
  ]]></install>
  <command>
    java -XX:-UsePerfData -XX:ActiveProcessorCount=${threads} -Xmx256m
      -cp /opt/vmtax/java-numeric Numeric ${seconds}
  </command>
  <fail-on pattern="^Exception in thread"/>
  <metric name="mean" unit="Mflop/s" better="higher" pattern="^mean: (\S+) Mflop/s$"/>
  <metric name="fft" unit="Mflop/s" better="higher" pattern="^fft: (\S+) Mflop/s$"/>
  <metric name="relaxation" unit="Mflop/s" better="higher" pattern="^relaxation: (\S+) Mflop/s$"/>
  <metric name="monte-carlo" unit="Mflop/s" better="higher" pattern="^monte-carlo: (\S+) Mflop/s$"/>
  <metric name="sparse" unit="Mflop/s" better="higher" pattern="^sparse: (\S+) Mflop/s$"/>
  <metric name="lu" unit="Mflop/s" better="higher" pattern="^lu: (\S+) Mflop/s$"/>
  <reference studies="meltdown" metric="mean">Java SciMark: Computational Test: Composite</reference>
  <reference studies="meltdown" metric="fft">Java SciMark: Computational Test: Fast Fourier Transform</reference>
  <reference studies="meltdown" metric="relaxation">Java SciMark: Computational Test: Jacobi Successive Over-Relaxation</reference>
  <reference studies="meltdown" metric="monte-carlo">Java SciMark: Computational Test: Monte Carlo</reference>
  <reference studies="meltdown" metric="sparse">Java SciMark: Computational Test: Sparse Matrix Multiply</reference>
  <reference studies="meltdown" metric="lu">Java SciMark: Computational Test: Dense LU Matrix Factorization</reference>
  <original profile="pts/java-scimark2">
    <option name="compute-test" value="Composite"/>
    <option name="compute-test" value="Fast Fourier Transform"/>
    <option name="compute-test" value="Jacobi Successive Over-Relaxation"/>
    <option name="compute-test" value="Monte Carlo"/>
    <option name="compute-test" value="Sparse Matrix Multiply"/>
    <option name="compute-test" value="Dense LU Matrix Factorization"/>
  </original>

  <size name="smoke" time-limit="2m" typical="1s"><variable name="seconds" value="0.02"/></size>
  <size name="standard" typical="7s"><variable name="seconds" value="1"/></size>
  <size name="full" typical="32s"><variable name="seconds" value="5"/></size>
</workload>
