/*
 * A profile names its files by address and checksum. Nothing is used, from a directory, the cache
 * or a mirror, before its sum has been checked, and the cache gets a file only by a rename.
 *
 * A fault that may pass is tried again after a pause. A file that has a sum is then resumed. One
 * without starts anew, since nothing would show that its two parts came from different files.
 */
#include "image/download.h"

#include "base/base.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"

#include <curl/curl.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_S 20L
#define SILENCE_LIMIT_S 60L
#define MOST_REDIRECTS 10L
#define LARGEST_GIB 64
#define MOST_FRUITLESS_ATTEMPTS 3
#define MOST_ATTEMPTS 50
#define FIRST_PAUSE_MS 500
#define LONGEST_PAUSE_S 60
#define SPARE_MIB 64 /* for the store, which may be on the same disk */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

typedef struct {
    const char *url;
    const char *step;
    FILE *file;
    curl_off_t kept; /* the bytes that the file has from earlier attempts */
    curl_off_t room; /* that its disk can spare */
    curl_off_t size; /* of the whole file, as far as that is known */
    curl_off_t told;
    curl_off_t wait_s; /* that the server has asked for */
    long status;
    char complaint[CURL_ERROR_SIZE];
} Transfer;

static bool check_file(const Download *download, const char *path, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(download->sum_type);
    uint64_t bytes = 0;
    if (!files_add_to_sum(path, sum, &bytes, error))
        return false;
    if (!download->sum)
        return bytes > 0 || fail(error, "the file is empty");
    return g_str_equal(g_checksum_get_string(sum), download->sum) ||
           fail(error, "bad checksum: its %s is %s, and the profile has %s",
                download->sum_type == G_CHECKSUM_MD5 ? "MD5" : "SHA256", g_checksum_get_string(sum),
                download->sum);
}

static bool is_too_large(const Transfer *transfer)
{
    return transfer->size > (curl_off_t)LARGEST_GIB << 30 ||
           transfer->size - transfer->kept > transfer->room;
}

static int on_progress(void *context, curl_off_t total, curl_off_t done,
                       G_GNUC_UNUSED curl_off_t upload_total, G_GNUC_UNUSED curl_off_t uploaded)
{
    Transfer *transfer = context;
    transfer->size = transfer->kept + MAX(total, done);
    if (is_too_large(transfer))
        return true;
    if (total > 0 && done > transfer->told) {
        progress_advance(transfer->step, (uint64_t)transfer->told, (uint64_t)done, (uint64_t)total);
        transfer->told = done;
    }
    return !interrupt_check(NULL);
}

static CURLcode transfer_once(Transfer *transfer)
{
    g_autoptr(CURL) curl = curl_easy_init();
    /* A profile is someone else's, and must not name this machine's files. */
#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https,ftp");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, CURLPROTO_HTTP | CURLPROTO_HTTPS | CURLPROTO_FTP);
#endif
    curl_easy_setopt(curl, CURLOPT_URL, transfer->url);
    curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, transfer->kept);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "vmtax/" VMTAX_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_LIMIT_S);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer->file);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->complaint);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer->status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &transfer->wait_s);
    /* A newer curl reports no progress of a transfer that breaks off at once. */
    curl_off_t total = 0;
    curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
    transfer->size = MAX(transfer->size, transfer->kept + total);
    return code == CURLE_PARTIAL_FILE && is_too_large(transfer) ? CURLE_ABORTED_BY_CALLBACK : code;
}

static bool may_pass(CURLcode code, const Transfer *transfer)
{
    long status = transfer->status;
    if (code == CURLE_HTTP_RETURNED_ERROR)
        return status == 408 || status == 429 || status >= 500 || (status == 416 && transfer->kept);
    return code == CURLE_PARTIAL_FILE || code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR ||
           code == CURLE_GOT_NOTHING || code == CURLE_OPERATION_TIMEDOUT || code == CURLE_HTTP2 ||
           code == CURLE_HTTP2_STREAM || code == CURLE_RANGE_ERROR;
}

/* Adds to the `kept` bytes of the file, and then sets `length` to what it has. */
static bool make_attempt(const char *path, Transfer *transfer, CURLcode *code, curl_off_t *length,
                         GError **error)
{
    transfer->file = fopen(path, transfer->kept ? "ae" : "we");
    if (!transfer->file)
        return fail_errno(error, "cannot write %s", path);
    struct statvfs disk;
    transfer->room = G_MAXINT64;
    if (fstatvfs(fileno(transfer->file), &disk) == 0 && disk.f_blocks > 0)
        transfer->room = MAX((curl_off_t)(disk.f_bavail * disk.f_frsize) - (SPARE_MIB << 20), 0);
    progress_tell(PROGRESS_STEP, "%s", transfer->step);
    *code = transfer_once(transfer);
    *length = ftello(transfer->file);
    bool has_failed = ferror(transfer->file);
    return (fclose(transfer->file) == 0 && !has_failed) ||
           fail_errno(error, "cannot write %s", path);
}

static bool explain_fault(CURLcode code, const Transfer *transfer, const char *path, GError **error)
{
    if (code != CURLE_ABORTED_BY_CALLBACK || !interrupt_check(NULL))
        return fail(error, "%s",
                    *transfer->complaint ? transfer->complaint : curl_easy_strerror(code));
    if (transfer->size > (curl_off_t)LARGEST_GIB << 30)
        return fail(error, "it is larger than the limit of %d GiB", LARGEST_GIB);
    g_autofree char *directory = g_path_get_dirname(path);
    return fail(error,
                "it needs %" PRId64 " MiB, and %s can spare %" PRId64
                " MiB; make room, or move the cache with VMTAX_CACHE_DIR",
                (int64_t)(transfer->size >> 20) + 1, directory,
                (int64_t)(transfer->kept + transfer->room) >> 20);
}

static bool fetch(const Download *download, const char *url, const char *path, GError **error)
{
    g_autofree char *step = g_strconcat("downloading ", download->name, NULL);
    bool resumes = download->sum != NULL;
    curl_off_t length = 0;
    for (int attempts = 1, fruitless = 0;; attempts++) {
        Transfer transfer = { url, step, .kept = resumes ? length : 0 };
        CURLcode code = CURLE_OK;
        if (!make_attempt(path, &transfer, &code, &length, error))
            return false;
        if (code == CURLE_OK)
            return check_file(download, path, error);
        if (code == CURLE_RANGE_ERROR || transfer.status == 416)
            resumes = false;
        fruitless = resumes && length > transfer.kept ? 0 : fruitless + 1;
        if (!may_pass(code, &transfer) || fruitless == MOST_FRUITLESS_ATTEMPTS ||
            attempts == MOST_ATTEMPTS || transfer.wait_s > LONGEST_PAUSE_S)
            return explain_fault(code, &transfer, path, error);
        int pause_ms = MAX(FIRST_PAUSE_MS * fruitless * fruitless, (int)transfer.wait_s * 1000);
        poll(&(struct pollfd){ .fd = interrupt_fd(), .events = POLLIN }, 1, pause_ms);
    }
}

static void note_attempt(GString *attempts, const char *place, const GError *problem)
{
    g_autofree char *line = g_strjoin(": ", place, problem->message, NULL);
    g_autofree char *printable = g_strdelimit(text_printable(line, -1), "\n", ' ');
    g_string_append_printf(attempts, "\n    %s", printable);
}

static bool is_there(const Download *download, const char *path, GString *attempts)
{
    g_autoptr(GError) problem = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    if (!check_file(download, path, &problem))
        note_attempt(attempts, path, problem);
    return !problem;
}

/* The cache gets a file only once it is whole and checked. */
static bool fetch_from_mirrors(const Download *download, const char *path, GString *attempts)
{
    g_autofree char *unfinished = g_strdup_printf("%s.%d.part", path, getpid());
    bool is_fetched = false;
    for (char **url = download->urls; *url && !is_fetched && interrupt_check(NULL); url++) {
        g_autoptr(GError) problem = NULL;
        is_fetched = fetch(download, *url, unfinished, &problem) &&
                     (g_rename(unfinished, path) == 0 || fail_errno(&problem, "cannot keep it"));
        if (problem)
            note_attempt(attempts, *url, problem);
    }
    g_unlink(unfinished);
    return is_fetched;
}

char *download_obtain(const Download *download, const char *directory, GError **error)
{
    g_autoptr(GString) attempts = g_string_new(NULL);
    g_autofree char *given = directory ? g_build_filename(directory, download->name, NULL) : NULL;
    if (given && is_there(download, given, attempts))
        return g_steal_pointer(&given);
    g_autofree char *cache = files_cache_path("downloads");
    /* Different files share a name, so each is kept under its sum, or else its addresses'. */
    g_autofree char *urls = g_strjoinv(" ", download->urls);
    g_autofree char *urls_sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, urls, -1);
    g_autofree char *path =
        g_strdup_printf("%s/%.16s-%.200s", cache, text_or(download->sum, urls_sum), download->name);
    if (!files_make_directory(cache, 0755, error))
        return null_after(fail_recode(error, ERROR_REFUSED));
    if (is_there(download, path, attempts) || fetch_from_mirrors(download, path, attempts))
        return g_steal_pointer(&path);
    if (interrupt_check(error))
        refuse(error, "cannot get %s; put it in a directory and name that with --downloads%s%s",
               download->name, attempts->len ? ". These were tried:" : "", attempts->str);
    return NULL;
}
