#include "store/manage.h"

#include "base/base.h"
#include "store/run-data.h"
#include "store/sql.h"

/* A run that waits to write tries again every 100 ms. */
#define PAUSE_FOR_RUN_MS 150

bool store_validate_label(const char *label, GError **error)
{
    g_autofree char *printable = text_one_line(label);
    if (!*label || !g_str_equal(printable, label) || strpbrk(label, " /") || *label == '-')
        return refuse(error,
                      "'%s' cannot be a label, which is one word, has no '/' and does not start "
                      "with '-'; 'vmtax annotate' takes any text",
                      printable);
    if (g_utf8_strlen(label, -1) > LONGEST_LABEL)
        return refuse(error, "a label has at most %d characters; 'vmtax annotate' takes any text",
                      LONGEST_LABEL);
    if (!label[strspn(label, G_CSET_DIGITS)])
        return refuse(error, "the label '%s' would be taken for a run's number; add a letter",
                      label);
    return true;
}

bool store_check_label_free(Store *store, int64_t run, const char *label, GError **error)
{
    int64_t labelled = 0, imported = 0;
    const Parameter *other = SQL_WITH(SQL_TEXT(label), SQL_INTEGER(run));
    if (!sql_integer(store, "SELECT run_id FROM run_label WHERE label = ? AND run_id <> ?", other,
                     &labelled, error) ||
        !sql_integer(store, "SELECT id FROM run WHERE label = ? AND id <> ?", other, &imported,
                     error))
        return false;
    if (labelled)
        return refuse(error,
                      "run %" PRId64 " has the label '%s'; choose another, or free it with 'vmtax "
                      "label %" PRId64 " --clear'",
                      labelled, label, labelled);
    return !imported || refuse(error, "run %" PRId64 " was imported as '%s'; choose another label",
                               imported, label);
}

static bool begin_change(Store *store, int64_t run, GError **error)
{
    int64_t found = 0;
    return sql_begin_writing(store, error) &&
           sql_integer(store, "SELECT id FROM run WHERE id = ?", SQL_WITH(SQL_INTEGER(run)), &found,
                       error) &&
           (found || refuse(error, "the store %s has no run %" PRId64, store->path, run));
}

static bool set_label(Store *store, int64_t run, const char *label, GError **error)
{
    return sql_run(store, "INSERT OR REPLACE INTO run_label (run_id, label) VALUES (?, ?)",
                   SQL_WITH(SQL_INTEGER(run), SQL_TEXT(label)), error);
}

bool store_label_run(Store *store, int64_t run, const char *label, GError **error)
{
    bool ok = begin_change(store, run, error);
    if (label)
        ok = ok && store_validate_label(label, error) &&
             store_check_label_free(store, run, label, error) &&
             set_label(store, run, label, error);
    else
        ok = ok && sql_run(store, "DELETE FROM run_label WHERE run_id = ?",
                           SQL_WITH(SQL_INTEGER(run)), error);
    return sql_end(store, ok, error);
}

static bool insert_note(Store *store, int64_t run, const RunNote *note, GError **error)
{
    return sql_run(store,
                   "INSERT INTO run_note (run_id, kind, written, text)"
                   " VALUES (?, ?, coalesce(?, " SQL_NOW "), ?) ON CONFLICT DO NOTHING",
                   SQL_WITH(SQL_INTEGER(run), SQL_TEXT(note_kind_names[note->kind]),
                            SQL_TEXT(note->written), SQL_TEXT(note->text)),
                   error);
}

bool store_add_note(Store *store, int64_t run, NoteKind kind, const char *text, GError **error)
{
    bool ok = begin_change(store, run, error) &&
              insert_note(store, run, &(RunNote){ .kind = kind, .text = text }, error);
    return sql_end(store, ok, error);
}

bool store_clear_notes(Store *store, int64_t run, GError **error)
{
    bool ok = begin_change(store, run, error) &&
              sql_run(store, "DELETE FROM run_note WHERE run_id = ? AND kind = 'note'",
                      SQL_WITH(SQL_INTEGER(run)), error);
    return sql_end(store, ok, error);
}

bool store_mark_unrestored(Store *store, int64_t run, const char *reason, GError **error)
{
    bool ok = begin_change(store, run, error) &&
              sql_run(store, "INSERT OR REPLACE INTO run_unrestored (run_id, reason) VALUES (?, ?)",
                      SQL_WITH(SQL_INTEGER(run), SQL_TEXT(reason)), error);
    return sql_end(store, ok, error);
}

bool store_keep_notes(Store *store, const RunData *before, GError **error)
{
    bool ok = !before->given_label || set_label(store, before->number, before->given_label, error);
    for_each(const RunNote, note, before->notes)
        ok = ok && insert_note(store, before->number, note, error);
    return ok;
}

static bool check_as_listed(Store *store, const RunListing *run, GError **error)
{
    int64_t found = 0;
    return sql_integer(store,
                       "SELECT id FROM run LEFT JOIN run_label ON run_id = id WHERE id = ?"
                       " AND uuid = ? AND status = ? AND rounds_done = ? AND accepted = ?"
                       " AND run_label.label IS ?",
                       SQL_WITH(SQL_INTEGER(run->number), SQL_TEXT(run->uuid),
                                SQL_TEXT(run_status_names[run->status]), SQL_INTEGER(run->rounds),
                                SQL_INTEGER(run->is_accepted), SQL_TEXT(run->label)),
                       &found, error) &&
           (found || refuse(error, "run %" PRId64 " has changed meanwhile, so nothing was removed",
                            run->number));
}

static bool remove_run(Store *store, int64_t run, GError **error)
{
    bool ok =
        sql_begin_writing(store, error) &&
        sql_run(store, "DELETE FROM run WHERE id = ?", SQL_WITH(SQL_INTEGER(run)), error) &&
        sql_run(store,
                "DELETE FROM host WHERE NOT EXISTS (SELECT 1 FROM run WHERE host_id = host.id)",
                NULL, error);
    ok = sql_end(store, ok, error);
    store->has_written |= ok;
    return ok;
}

/* The locks keep `resume` and `extend` from these runs until the store is closed. */
bool store_remove_runs(Store *store, const GPtrArray *runs, GError **error)
{
    bool ok = sql_begin_reading(store, error);
    for_each(const RunListing, run, runs)
        ok = ok && store_lock_run(store, run->number, error) && check_as_listed(store, run, error);
    if (!sql_end(store, ok, error))
        return false;
    for_each(const RunListing, run, runs) {
        if (!remove_run(store, run->number, error))
            return false;
        if (file_has_live_run(store, ANY_RUN))
            g_usleep(PAUSE_FOR_RUN_MS * G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

/* VACUUM keeps the highest number that a run ever had, so none is given out again. */
bool store_compact(Store *store, GError **error)
{
    int64_t free_pages = 0;
    if (!sql_integer(store, "PRAGMA freelist_count", NULL, &free_pages, error))
        return false;
    if (free_pages == 0)
        return true;
    if (file_has_live_run(store, ANY_RUN))
        return fail_as(error, ERROR_BUSY, "a run is writing to %s", store->path);
    return sql_script(store, "VACUUM", error);
}
