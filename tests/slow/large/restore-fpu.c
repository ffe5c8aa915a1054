/* Restores the FPU's state until it is killed, as every task switch does once. */
#include <immintrin.h>
#include <stdalign.h>

int main(void)
{
    alignas(16) static char state[512];
    _fxsave(state);
    for (;;)
        _fxrstor(state);
}
