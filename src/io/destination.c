#include "io/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/text.h"
#include "corrie/files.h"

enum {
    MOST_LINKS = 40,
    MOST_NAMES = 1000
};

/* Fails with errno's reason. */
static corrie_status cannot_write(const corrie_destination *destination) {
    char reason[128];
    return CORRIE_FAIL(destination->context, CORRIE_FILE_ERROR, "%s: cannot write: %s", destination->name,
                       strerror_r(errno, reason, sizeof reason));
}

/* Writes to `path` the folder of `beside`, which may be the same buffer, and then `name`. */
static bool sibling(char *path, const char *beside, const char *name) {
    const char *slash = strrchr(beside, '/');
    const size_t folder = slash && *name != '/' ? (size_t)(slash + 1 - beside) : 0;
    if (folder + strlen(name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(path, beside, folder);
    memcpy(path + folder, name, strlen(name) + 1);
    return true;
}

/* The open descriptor that a path stands for, or -1. Such a path may lead to a regular file, as when the shell appends
 * standard output to a log, and that file must not be replaced. */
static int descriptor_named(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (int k = 0; k < CORRIE_COUNT_OF(folders); k++) {
        if (strncmp(path, folders[k], strlen(folders[k])) != 0)
            continue;
        const char *digits = path + strlen(folders[k]);
        if (*digits && strlen(digits) < 10 && strspn(digits, "0123456789") == strlen(digits))
            return (int)strtol(digits, NULL, 10);
    }
    return -1;
}

static bool follow_links(const char *path, char *target) {
    if (!sibling(target, "", strcmp(path, "-") == 0 ? "/dev/fd/1" : path))
        return false;
    for (int hops = 0; hops < MOST_LINKS; hops++) {
        char link[PATH_MAX];
        const ssize_t length = descriptor_named(target) < 0 ? readlink(target, link, sizeof link - 1) : -1;
        if (length < 0)
            return true;
        link[length] = 0;
        if (!sibling(target, target, link))
            return false;
    }
    errno = ELOOP;
    return false;
}

/* Gives the new file an unused name beside the target, creating it if it is not yet open. */
static bool take_name(corrie_destination *destination, mode_t mode) {
    static atomic_uint serial;
    char name[64], open_file[32];
    corrie_format(open_file, sizeof open_file, "/proc/self/fd/%d", destination->descriptor);
    for (int attempt = 0; attempt < MOST_NAMES; attempt++) {
        corrie_format(name, sizeof name, ".corrie-%ld-%u.tmp", (long)getpid(), atomic_fetch_add(&serial, 1));
        if (!sibling(destination->temporary, destination->target, name))
            break;
        if (destination->descriptor < 0) {
            destination->descriptor = open(destination->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
            if (destination->descriptor >= 0)
                return true;
        } else if (linkat(AT_FDCWD, open_file, AT_FDCWD, destination->temporary, AT_SYMLINK_FOLLOW) == 0) {
            return true;
        }
        if (errno != EEXIST)
            break;
    }
    destination->temporary[0] = 0;
    return false;
}

/* Where the system allows, the new file has no name until it is complete, so that a killed process leaves nothing. */
static bool open_replacement(corrie_destination *destination, const struct stat *old) {
    const mode_t mode = old ? 0600 : 0666;
    char folder[PATH_MAX];
    destination->replaces = true;
    if (sibling(folder, destination->target, ".") && access("/proc/self/fd", X_OK) == 0)
        destination->descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    if (destination->descriptor < 0 && !take_name(destination, mode))
        return false;
    if (old) {
        /* If the group cannot be kept, its permissions must not pass to another group. */
        const bool same_group = fchown(destination->descriptor, old->st_uid, old->st_gid) == 0 ||
                                fchown(destination->descriptor, (uid_t)-1, old->st_gid) == 0;
        fchmod(destination->descriptor, old->st_mode & (same_group ? 0777 : 0707));
    }
    return true;
}

/* With `only_check`, a pipe or device is left unopened: opening a pipe waits for its reader, and closing ends it. */
static bool open_target(corrie_destination *destination, bool only_check) {
    const char *const target = destination->target;
    const int named = descriptor_named(target);
    if (named >= 0) {
        destination->descriptor = fcntl(named, F_DUPFD_CLOEXEC, 0);
        return destination->descriptor >= 0;
    }
    struct stat old;
    if (stat(target, &old) != 0)
        return errno == ENOENT && *target && open_replacement(destination, NULL);
    if (S_ISDIR(old.st_mode)) {
        errno = EISDIR;
        return false;
    }
    if (faccessat(AT_FDCWD, target, W_OK, AT_EACCESS) != 0)
        return false;
    if (S_ISREG(old.st_mode))
        return open_replacement(destination, &old);
    if (!only_check)
        destination->descriptor = open(target, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return only_check || destination->descriptor >= 0;
}

static corrie_status start(corrie_context *context, const char *path, bool only_check,
                           corrie_destination *destination) {
    *destination = (corrie_destination){.context = context, .name = path, .descriptor = -1};
    CORRIE_TRY(corrie_context_check(context));
    if (!path)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "the path to write is NULL");
    if (!follow_links(path, destination->target) || !open_target(destination, only_check))
        return cannot_write(destination);
    return CORRIE_OK;
}

corrie_status corrie_destination_open(corrie_context *context, const char *path, corrie_destination *destination) {
    return start(context, path, false, destination);
}

corrie_status corrie_destination_write(corrie_destination *destination, const char *bytes, size_t size) {
    while (size > 0) {
        const ssize_t written = write(destination->descriptor, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = destination->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return cannot_write(destination);
        }
    }
    return CORRIE_OK;
}

static void discard(corrie_destination *destination) {
    if (destination->descriptor >= 0)
        close(destination->descriptor);
    if (destination->temporary[0])
        unlink(destination->temporary);
}

static bool commit(corrie_destination *destination) {
    /* A full disk or quota may show only now. EINVAL means that the file system has nothing to synchronise. */
    if (destination->replaces && fsync(destination->descriptor) != 0 && errno != EINVAL)
        return false;
    if (destination->replaces && !destination->temporary[0] && !take_name(destination, 0))
        return false;
    const int descriptor = destination->descriptor;
    destination->descriptor = -1;
    if (close(descriptor) != 0 && errno != EINTR)
        return false;
    return !destination->replaces || rename(destination->temporary, destination->target) == 0;
}

corrie_status corrie_destination_close(corrie_destination *destination, corrie_status status) {
    if (status == CORRIE_OK && !commit(destination))
        status = cannot_write(destination);
    if (status != CORRIE_OK)
        discard(destination);
    return status;
}

corrie_status corrie_check_writable(corrie_context *context, const char *path) {
    corrie_destination destination;
    CORRIE_TRY(start(context, path, true, &destination));
    discard(&destination);
    return CORRIE_OK;
}
