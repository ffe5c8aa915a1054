#include "wire/knobs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ANY_NUMBER "[0-9]*"

KnobId knob_by_name(const char *name)
{
    knob_foreach(id)
        if (!knob_table[id].follows && strcmp(knob_table[id].name, name) == 0)
            return id;
    return KNOB_UNKNOWN;
}

KnobId knob_by_path(const char *path)
{
    knob_foreach(id)
        if (knob_path_matches(knob_table[id].path, path))
            return id;
    return KNOB_UNKNOWN;
}

KnobId knob_leader(KnobId id)
{
    return knob_table[id].follows ? knob_by_name(knob_table[id].follows) : KNOB_UNKNOWN;
}

const char *knob_key(KnobId id)
{
    return knob_table[id].key ? knob_table[id].key : knob_table[id].name;
}

const char *knob_title(KnobId id)
{
    return knob_table[id].title ? knob_table[id].title : knob_table[id].name;
}

bool knob_is_per_cpu(KnobId id)
{
    return strstr(knob_table[id].path, ANY_NUMBER) != NULL;
}

/* A glob would let the star stand for any text, which is too much for what root will write to. */
bool knob_path_matches(const char *pattern, const char *path)
{
    const char *number = strstr(pattern, ANY_NUMBER);
    if (!number)
        return strcmp(pattern, path) == 0;
    size_t prefix = (size_t)(number - pattern);
    if (strncmp(pattern, path, prefix) != 0)
        return false;
    size_t digits = strspn(path + prefix, "0123456789");
    return digits > 0 && strcmp(number + strlen(ANY_NUMBER), path + prefix + digits) == 0;
}

static KnobValue first_choice(const Knob *knob)
{
    return knob->kind == KNOB_INTEGER ? knob->most + 2 : 1;
}

KnobValue knob_parse(KnobId id, const char *text)
{
    const Knob *knob = &knob_table[id];
    if (knob->kind == KNOB_INTEGER) {
        /* The kernel would read "010" as 8, so only its own spelling counts. */
        int64_t number = strtoll(text, NULL, 10);
        bool fits = number >= 0 && number <= knob->most;
        if (fits && strcmp(knob_format(id, number + 1).text, text) == 0)
            return number + 1;
    }
    for (int i = 0; knob->choices[i]; i++)
        if (strcmp(knob->choices[i], text) == 0)
            return first_choice(knob) + i;
    return KNOB_AS_FOUND;
}

KnobText knob_format(KnobId id, KnobValue value)
{
    KnobText word = { "as-found" };
    if (value == KNOB_AS_FOUND)
        return word;
    KnobValue first = first_choice(&knob_table[id]);
    if (value < first)
        snprintf(word.text, sizeof word.text, "%" PRId64, value - 1);
    else
        snprintf(word.text, sizeof word.text, "%s", knob_table[id].choices[value - first]);
    return word;
}

void knob_keep_chosen(char *line)
{
    const char *bracket = strchr(line, '[');
    if (!bracket)
        return;
    size_t length = strcspn(bracket + 1, "]");
    memmove(line, bracket + 1, length);
    line[length] = '\0';
}

bool knob_is_weaker(KnobId id, KnobValue value, KnobValue other)
{
    return knob_table[id].losses[0] && value != KNOB_AS_FOUND && value < other;
}

bool setting_equal(const Setting *first, const Setting *second)
{
    return memcmp(first->values, second->values, sizeof first->values) == 0;
}

Setting setting_without_guests(const Setting *setting)
{
    Setting rest = *setting;
    knob_foreach(id)
        if (knob_table[id].is_for_guests)
            rest.values[id] = KNOB_AS_FOUND;
    return rest;
}
