#include "import/numbers.h"

#include "base/pattern.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A space, an apostrophe, and their typographic kin. */
#define GAP "(?:[ ']|\\xc2\\xa0|\\xe2\\x80[\\x89\\xaf\\x99])"
/* India groups by two, but for the last three. */
#define GROUPED(separator, mark)                                                                   \
    "^\\+?[1-9]\\d{0,2}(?:(?:" separator "\\d{3})*|(?:" separator "\\d\\d)+)" separator            \
    "\\d{3}(?:" mark "\\d*)?$"

/* So few digits and their power of ten are exact in a double, so one division rounds rightly. */
static bool parse_short(const char *text, double *number)
{
    int64_t digits = 0;
    int64_t scale = 0; /* until the point */
    int count = 0;
    for (; *text && count < DBL_DIG; text++) {
        if (*text == '.' && scale == 0) {
            scale = 1;
            continue;
        }
        if (*text < '0' || *text > '9')
            return false;
        digits = 10 * digits + (*text - '0');
        scale *= 10;
        count++;
    }
    *number = (double)digits / (double)MAX(scale, 1);
    return count > 0 && !*text;
}

bool number_parse(const char *text, double *number)
{
    if (parse_short(text, number))
        return true;
    char *end = NULL;
    *number = g_ascii_strtod(text, &end);
    return end != text && !*end && !strpbrk(text, "xX") && (isnormal(*number) || *number == 0);
}

bool number_parse_local(const char *text, DecimalMark mark, double *number)
{
    if (mark != MARK_COMMA && number_parse(text, number))
        return true;
    bool is_grouped = mark == MARK_COMMA ? pattern_matches(GROUPED("(?:\\.|" GAP ")", ","), text)
                                         : pattern_matches(GROUPED("(?:,|" GAP ")", "\\."), text);
    if (!is_grouped && (mark != MARK_COMMA || strchr(text, '.')))
        return false;
    g_autofree char *plain = !is_grouped          ? g_strdup(text)
                             : mark == MARK_COMMA ? pattern_replace("[^\\d,]", text, "")
                                                  : pattern_replace("[^\\d.]", text, "");
    return number_parse(g_strdelimit(plain, ",", '.'), number);
}

DecimalMark number_mark(const char *text)
{
    double number = 0;
    if (!strpbrk(text, ".,"))
        return MARK_UNKNOWN;
    bool with_point = number_parse_local(text, MARK_POINT, &number);
    bool with_comma = number_parse_local(text, MARK_COMMA, &number);
    return with_point == with_comma ? MARK_UNKNOWN : with_point ? MARK_POINT : MARK_COMMA;
}

/* Semicolons are there to leave commas free. */
DecimalMark number_usual_mark(DecimalMark shown, char separator)
{
    if (shown != MARK_UNKNOWN)
        return shown;
    return separator == ';' ? MARK_COMMA : MARK_POINT;
}

/* Tabs and bars are used with either mark, so they vouch for neither. */
bool number_is_ambiguous(const char *text, DecimalMark shown, char separator)
{
    const char *doubtful = ".,";
    if (separator == ',')
        doubtful = ",";
    else if (separator == ';')
        doubtful = ".";
    double number = 0;
    return shown == MARK_UNKNOWN && strpbrk(text, doubtful) &&
           number_parse_local(text, MARK_POINT, &number) &&
           number_parse_local(text, MARK_COMMA, &number);
}
