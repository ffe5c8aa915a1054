/*
 * Linked into every program that is built with the sanitizers, so that the option holds whatever a
 * test does to the environment.
 *
 * The runtime of GCC 12 and Clang 14 takes a library's thread-local block for one of glibc 2.19
 * whenever malloc happens to put it 16 bytes into a page. The leak check then follows a wild
 * pointer and dies with "Tracer caught signal 11". It finds these blocks without the interception.
 */
#include <sanitizer/asan_interface.h>

const char *__asan_default_options(void)
{
    return "intercept_tls_get_addr=0";
}
