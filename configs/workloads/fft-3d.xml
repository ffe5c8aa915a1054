<?xml version="1.0" encoding="UTF-8"?>
<workload name="fft-3d" class="parallel" title="A three-dimensional Fourier transform in C with OpenMP"
          origin="stand-in">
  <packages>gcc libc6-dev</packages>
  <install name="fft-3d"><![CDATA[
    cat >fft.c <<'END'
    #include <complex.h>
    #include <math.h>
    #include <omp.h>
    #include <stdio.h>
    #include <stdlib.h>

    enum { MAX_SIDE = 512 };
    static float complex roots[MAX_SIDE];

    static void transform(const float complex *in, long stride, float complex *out, long n)
    {
        if (n == 1) {
            *out = *in;
            return;
        }
        transform(in, 2 * stride, out, n / 2);
        transform(in + stride, 2 * stride, out + n / 2, n / 2);
        for (long k = 0, step = MAX_SIDE / n; k < n / 2; k++) {
            float complex odd = roots[k * step] * out[k + n / 2];
            out[k + n / 2] = out[k] - odd;
            out[k] += odd;
        }
    }

    /* Scaled and conjugated, which makes it its own inverse. */
    static void transform_cube(float complex *cube, long n)
    {
        float scale = 1 / sqrtf(n);
        for (long stride = 1; stride <= n * n; stride *= n) {
    #pragma omp parallel for
            for (long line = 0; line < n * n; line++) {
                float complex out[MAX_SIDE], *first = cube + line / stride * stride * n + line % stride;
                transform(first, stride, out, n);
                for (long k = 0; k < n; k++)
                    first[k * stride] = scale * (stride == n * n ? conjf(out[k]) : out[k]);
            }
        }
    }

    static float complex initial(long i)
    {
        return CMPLXF(i * 7919 % 1009 / 1009.0 - 0.5, i * 104729 % 997 / 997.0 - 0.5);
    }

    int main(int argc, char **argv)
    {
        long n = argc == 3 ? atol(argv[1]) : 0, points = n * n * n, transforms = 0, wrong = 0;
        float complex *cube = malloc(points * sizeof *cube);
        if (n < 2 || n > MAX_SIDE || !cube)
            return puts("cannot make a cube of that size"), 1;
        for (int k = 0; k < MAX_SIDE; k++)
            roots[k] = cexp(-2 * M_PI * I * k / MAX_SIDE);
    #pragma omp parallel for
        for (long i = 0; i < points; i++)
            cube[i] = initial(i);

        double start = omp_get_wtime(), elapsed;
        do {
            transform_cube(cube, n);
            elapsed = omp_get_wtime() - start;
        } while (++transforms % 2 || elapsed < atof(argv[2]));

    #pragma omp parallel for reduction(+ : wrong)
        for (long i = 0; i < points; i++)
            wrong += !(cabsf(cube[i] - initial(i)) < 0.05);
        printf("wrong points: %ld\n", wrong);
        printf("rate: %.3f Mflop/s\n", 5e-6 * points * log2(points) * transforms / elapsed);
        return 0;
    }
    END
    gcc -O2 -fcx-limited-range -fopenmp fft.c -lm -o fft
  ]]></install>
  <environment name="OMP_NUM_THREADS" value="${threads}"/>
  <command>/opt/vmtax/fft-3d/fft ${side} ${seconds}</command>
  <require pattern="^wrong points: (\S+)$" equals="0"/>
  <metric name="rate" unit="Mflop/s" better="higher" pattern="^rate: (\S+) Mflop/s$"/>
  <reference studies="taa">NAS Parallel Benchmarks: Test / Class: FT.C</reference>
  <original profile="pts/npb">
    <option name="run-test" value="FT.C"/>
  </original>

  <size name="smoke" time-limit="2m" typical="1s">
    <variable name="side" value="32"/>
    <variable name="seconds" value="0.2"/>
  </size>
  <size name="standard" typical="7s">
    <variable name="side" value="256"/>
    <variable name="seconds" value="5"/>
  </size>
  <!-- The reference's grid. In single precision it takes 1 GiB, and so fits the smallest guest. -->
  <size name="full" typical="70s">
    <variable name="side" value="512"/>
    <variable name="seconds" value="60"/>
  </size>
</workload>
