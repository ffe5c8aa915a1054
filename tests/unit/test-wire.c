/* The wire format, against the bytes that its manual gives. */
#include "wire/wire.h"

#include <glib.h>

static void test_layout_matches_the_manual(void)
{
    char header[WIRE_HEADER_SIZE];
    wire_format_header(header, WIRE_RUN, 0x010203);
    g_assert_cmpmem(header, sizeof header, "\xfeV\2\10\3\2\1\0", 8);

    ScopedBuffer payload = { 0 };
    wire_put_int(&payload, -2);
    wire_put_texts(&payload, (const char *const[]){ "hi", NULL });
    static const char expected[] = "\xfe\xff\xff\xff\xff\xff\xff\xff"
                                   "\1\0\0\0\0\0\0\0"
                                   "\2\0\0\0\0\0\0\0hi";
    g_assert_cmpmem(payload.data, payload.length, expected, sizeof expected);
}

static void test_payload_is_bounded(void)
{
    ScopedBuffer payload = { 0 };
    g_assert_nonnull(buffer_extend(&payload, WIRE_PAYLOAD_LIMIT));
    g_assert_false(payload.failed);
    buffer_append(&payload, "x", 1);
    g_assert_true(payload.failed);
    g_assert_cmpuint(payload.length, ==, WIRE_PAYLOAD_LIMIT);
}

/* Reads from an allocation of the exact size, so that a sanitizer sees any overrun. */
static bool reads_back(const char *bytes, size_t length, int64_t number, const char *text)
{
    g_autofree char *copy = g_memdup2(bytes, length);
    WireReader reader = { .next = copy, .left = length };
    bool same = wire_get_int(&reader) == number;
    const char **texts = wire_get_texts(&reader);
    same = same && texts && g_strcmp0(texts[0], text) == 0 && !texts[1];
    free(texts);
    return same && wire_finished(&reader);
}

static void test_only_the_intact_message_reads_back(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        int64_t number = (int64_t)g_rand_int(random) * (int32_t)g_rand_int(random);
        g_autofree char *text = g_strnfill(g_rand_int_range(random, 0, 40), 'a');
        ScopedBuffer payload = { 0 };
        wire_put_int(&payload, number);
        wire_put_texts(&payload, (const char *const[]){ text, NULL });
        g_assert_true(reads_back(payload.data, payload.length, number, text));

        size_t place = g_rand_int_range(random, 0, (int)payload.length);
        g_assert_false(reads_back(payload.data, place, number, text));
        payload.data[place] ^= (char)g_rand_int_range(random, 1, 256);
        g_assert_false(reads_back(payload.data, payload.length, number, text));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/wire/layout", test_layout_matches_the_manual);
    g_test_add_func("/wire/bounded", test_payload_is_bounded);
    g_test_add_func("/wire/damage", test_only_the_intact_message_reads_back);
    return g_test_run();
}
