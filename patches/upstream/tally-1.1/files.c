#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

int open_shared_log(const char *path)
{
    int flags = O_WRONLY | O_CREAT;
    int fd;

    flags |= O_APPEND;
    fd = open(path, flags, 0666);
    if (fd < 0)
        perror(path);
    return fd;
}

int open_history(const char *path)
{
    int flags = O_WRONLY | O_CREAT;
    int fd;

    flags |= O_APPEND;
    fd = open(path, flags, 0666);
    if (fd < 0)
        perror(path);
    return fd;
}

const char *settings_path(void)
{
    const char *path = getenv("TALLY_SETTINGS");

    if (path)
        return path;
    return getenv("HOME") ? ".tallyrc" : "/usr/local/etc/tallyrc";
}
