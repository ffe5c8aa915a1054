/* Downloads, from a server on loopback. */
#include "base/error.h"
#include "base/files.h"
#include "image/download.h"
#include "support/host-files.h"
#include "support/profiles.h"

#include <gio/gio.h>
#include <inttypes.h>
#include <string.h>
#include <sys/statvfs.h>

/* The sums of "abc", from FIPS 180 and RFC 1321. */
#define SHA256 "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
#define MD5 "900150983cd24fb0d6963f7d28e17f72"
#define WHOLE "200 OK\r\nContent-Length: 3\r\n\r\nabc"
#define CUT "200 OK\r\nContent-Length: 3\r\n\r\nab"

static guint16 port;
static guint16 dead_port;
static gint requests;
static _Atomic uint64_t announced_bytes;

/* Only a client that resumes ever gets the whole file. */
static const char *answer_with_one_byte(const char *request)
{
    if (strstr(request, "Range: bytes=2-"))
        return "206 Part\r\nContent-Range: bytes 2-2/3\r\nContent-Length: 1\r\n\r\nc";
    if (strstr(request, "Range: bytes=1-"))
        return "206 Part\r\nContent-Range: bytes 1-2/3\r\nContent-Length: 2\r\n\r\nb";
    return "200 OK\r\nContent-Length: 3\r\n\r\na";
}

static const char *choose_answer(const char *request)
{
    static const char *const answers[][2] = {
        { "GET /whole ", WHOLE },
        { "GET /cut ", CUT },
        { "GET /other ", "200 OK\r\nContent-Length: 3\r\n\r\nxyz" },
        { "GET /huge ", "200 OK\r\nContent-Length: 70000000000\r\n\r\nabc" },
        { "GET /closed ", "503 Closed\r\nRetry-After: 3600\r\nContent-Length: 0\r\n\r\n" },
        { "GET /moved ", "302 Found\r\nLocation: /whole\r\nContent-Length: 0\r\n\r\n" },
        { "GET /circle ", "302 Found\r\nLocation: /circle\r\nContent-Length: 0\r\n\r\n" },
    };
    int earlier = g_atomic_int_add(&requests, 1);
    if (g_str_has_prefix(request, "GET /cut-once "))
        return earlier ? WHOLE : CUT;
    if (g_str_has_prefix(request, "GET /busy-once "))
        return earlier ? WHOLE : "503 Busy\r\nContent-Length: 4\r\n\r\nwait";
    if (g_str_has_prefix(request, "GET /limited-once "))
        return earlier ? WHOLE : "429 Too Many\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n";
    static char large[64];
    g_snprintf(large, sizeof large, "200 OK\r\nContent-Length: %" PRIu64 "\r\n\r\nabc",
               (uint64_t)announced_bytes);
    if (g_str_has_prefix(request, "GET /large "))
        return large;
    if (g_str_has_prefix(request, "GET /bytewise "))
        return answer_with_one_byte(request);
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
        if (g_str_has_prefix(request, answers[i][0]))
            return answers[i][1];
    return "404 Not Found\r\nContent-Length: 0\r\n\r\n";
}

static gpointer serve(gpointer listener)
{
    for (GSocket *client; (client = g_socket_accept(listener, NULL, NULL));) {
        char request[4096] = "";
        g_socket_receive(client, request, sizeof(request) - 1, NULL, NULL);
        g_autofree char *answer = g_strconcat("HTTP/1.0 ", choose_answer(request), NULL);
        g_socket_send(client, answer, strlen(answer), NULL, NULL);
        g_object_unref(client);
    }
    return NULL;
}

static GSocket *bind_on_loopback(guint16 *chosen)
{
    GSocket *socket = g_socket_new(G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_STREAM, 0, NULL);
    g_autoptr(GSocketAddress) wanted = g_inet_socket_address_new_from_string("127.0.0.1", 0);
    g_assert_true(g_socket_bind(socket, wanted, false, NULL));
    g_autoptr(GSocketAddress) given = g_socket_get_local_address(socket, NULL);
    *chosen = g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(given));
    return socket;
}

static Collection *new_cache(void)
{
    Collection *cache = collection_new();
    g_setenv("VMTAX_CACHE_DIR", cache, true);
    g_atomic_int_set(&requests, 0);
    return cache;
}

/* `mirrors` has the server's paths, "dead", or whole addresses. Gives the file's content. */
static char *obtain(const char *mirrors, const char *sum, const char *directory, GError **error)
{
    g_auto(GStrv) urls = g_strsplit(mirrors, " ", -1);
    for (char **url = urls; *url; url++) {
        g_autofree char *path = *url;
        *url = strchr(path, ':')
                   ? g_strdup(path)
                   : g_strdup_printf("http://127.0.0.1:%d/%s",
                                     g_str_equal(path, "dead") ? dead_port : port, path);
    }
    const Download download = {
        .name = "data.tar",
        .urls = urls,
        .sum = (char *)sum,
        .sum_type = g_strcmp0(sum, MD5) == 0 ? G_CHECKSUM_MD5 : G_CHECKSUM_SHA256,
    };
    g_autofree char *path = download_obtain(&download, directory, error);
    char *content = NULL;
    g_assert_true(!path || g_file_get_contents(path, &content, NULL, NULL));
    return content;
}

static void test_a_bad_mirror_gives_way_to_the_next(void)
{
    static const char *const cases[] = { "moved",       "dead whole",   "cut whole",   "cut-once",
                                         "other whole", "absent moved", "circle whole" };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Collection) cache = new_cache();
        g_autofree char *content = obtain(cases[i], i % 2 ? MD5 : SHA256, NULL, NULL);
        g_assert_cmpstr(content, ==, "abc");
    }
}

static void test_only_a_fault_that_may_pass_is_tried_again(void)
{
    static const struct {
        const char *path, *sum, *content;
        int requests;
    } cases[] = {
        { "busy-once", SHA256, "abc", 2 },
        { "limited-once", NULL, "abc", 2 },
        { "bytewise", SHA256, "abc", 3 },
        { "bytewise", NULL, NULL, 3 },
        /* The second asks for a range, which this server ignores. */
        { "cut-once", SHA256, "abc", 3 },
        { "absent", SHA256, NULL, 1 },
        { "closed", SHA256, NULL, 1 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Collection) cache = new_cache();
        g_autofree char *content = obtain(cases[i].path, cases[i].sum, NULL, NULL);
        g_assert_cmpstr(content, ==, cases[i].content);
        g_assert_cmpint(requests, ==, cases[i].requests);
    }
}

static void test_a_file_without_room_is_not_begun(void)
{
    g_autoptr(Collection) cache = new_cache();
    g_autoptr(GError) error = NULL;
    struct statvfs disk;
    g_assert_cmpint(statvfs(cache, &disk), ==, 0);
    announced_bytes = disk.f_bavail * disk.f_frsize + (UINT64_C(4) << 30);
    g_assert_null(obtain("large", NULL, NULL, &error));
    /* On a disk that has room for any download, the limit comes first. */
    assert_error_says(&error, ERROR_REFUSED,
                      announced_bytes > UINT64_C(64) << 30 ? "the limit of 64 GiB" : "make room");
    g_assert_cmpint(requests, ==, 1);
}

static void test_a_bad_file_is_refused_and_not_kept(void)
{
    static const char *const cases[][3] = {
        { "other", SHA256, "/other: bad checksum: its SHA256 is 3608bca1" },
        { "cut", NULL, " 1 bytes " },
        { "absent", MD5, "404" },
        { "huge", NULL, "/huge: it is larger than the limit of 64 GiB" },
        { "", MD5, "cannot get data.tar; put it in a directory and name that with --downloads" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Collection) cache = new_cache();
        g_autoptr(GError) error = NULL;
        g_assert_null(obtain(cases[i][0], cases[i][1], NULL, &error));
        assert_error_says(&error, ERROR_REFUSED, cases[i][2]);
        g_autofree char *downloads = files_cache_path("downloads");
        g_auto(GStrv) kept = files_list(downloads);
        g_assert_null(kept[0]);
    }
}

static void test_what_is_at_hand_is_not_fetched(void)
{
    g_autoptr(Collection) cache = new_cache();
    collection_put(cache, "data.tar", "abc");
    g_autofree char *given = obtain("whole", SHA256, cache, NULL);
    g_assert_cmpstr(given, ==, "abc");
    g_assert_cmpint(requests, ==, 0);
    collection_put(cache, "data.tar", "another file of that name");
    for (int i = 0; i < 2; i++) {
        g_autofree char *fetched = obtain("whole", SHA256, cache, NULL);
        g_assert_cmpstr(fetched, ==, "abc");
    }
    g_assert_cmpint(requests, ==, 1);
}

static void test_an_address_cannot_name_a_file_here(void)
{
    g_autoptr(Collection) cache = new_cache();
    collection_put(cache, "private", "abc");
    g_autofree char *path = g_build_filename(cache, "private", NULL);
    g_autofree char *url = g_filename_to_uri(path, NULL, NULL);
    g_autoptr(GError) error = NULL;
    g_assert_null(obtain(url, NULL, NULL, &error));
    assert_error_says(&error, ERROR_REFUSED, "Protocol \"file\"");
}

int main(int argc, char **argv)
{
    g_setenv("no_proxy", "*", true);
    g_test_init(&argc, &argv, NULL);
    g_autoptr(GSocket) dead = bind_on_loopback(&dead_port);
    GSocket *listener = bind_on_loopback(&port);
    g_assert_true(g_socket_listen(listener, NULL));
    g_thread_unref(g_thread_new("server", serve, listener));
    g_test_add_func("/downloads/a-bad-mirror-gives-way-to-the-next",
                    test_a_bad_mirror_gives_way_to_the_next);
    g_test_add_func("/downloads/only-a-fault-that-may-pass-is-tried-again",
                    test_only_a_fault_that_may_pass_is_tried_again);
    g_test_add_func("/downloads/a-file-without-room-is-not-begun",
                    test_a_file_without_room_is_not_begun);
    g_test_add_func("/downloads/a-bad-file-is-refused-and-not-kept",
                    test_a_bad_file_is_refused_and_not_kept);
    g_test_add_func("/downloads/what-is-at-hand-is-not-fetched",
                    test_what_is_at_hand_is_not_fetched);
    g_test_add_func("/downloads/an-address-cannot-name-a-file-here",
                    test_an_address_cannot_name_a_file_here);
    return g_test_run();
}
