/* inotify tells of a write to one of the kernel's files too, and wakes nobody meanwhile. */
#include "platform/host.h"

#include <errno.h>
#include <sys/inotify.h>
#include <unistd.h>

int platform_watch_writes(const Buffer *paths, WatchKind kind, Stream *watch, Buffer *watched)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (fd < 0)
        return errno;
    for (WireReader list = wire_reader(paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        uint32_t event = kind == WATCH_AT_ONCE ? IN_MODIFY : IN_CLOSE_WRITE;
        int id = inotify_add_watch(fd, path, event | IN_ONESHOT);
        if (id < 0) {
            int problem = errno;
            close(fd);
            return problem;
        }
        wire_put_int(watched, id);
        wire_put_text(watched, path);
    }
    *watch = fd;
    return 0;
}

void platform_end_write_watch(Stream watch, const Buffer *watched, Buffer *written)
{
    struct inotify_event event; /* one of a file has no name after it */
    while (read((int)watch, &event, sizeof event) == sizeof event) {
        for (WireReader list = wire_reader(watched); wire_has_more(&list);) {
            int64_t id = wire_get_int(&list);
            const char *path = wire_get_text(&list);
            if (id == event.wd && event.mask & (IN_MODIFY | IN_CLOSE_WRITE))
                wire_put_text(written, path);
        }
    }
    platform_close(watch);
}
