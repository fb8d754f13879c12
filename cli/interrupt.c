#include "interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* Atomic, since any thread may take the signal. */
static atomic_bool wants_json, is_held, is_pending;

static void say(int descriptor, const char *text) {
    const ssize_t written = write(descriptor, text, strlen(text));
    (void)written;
}

static void on_interrupt(int signal_number) {
    (void)signal_number;
    if (is_held && !atomic_exchange(&is_pending, true))
        return;
    say(STDERR_FILENO, "\ncorrie: interrupted\n");
    if (wants_json)
        say(STDOUT_FILENO, "{\"status\": \"cancelled\", \"message\": \"interrupted\"}\n");
    _exit(1);
}

void interrupt_install(bool json) {
    wants_json = json;
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
}

void interrupt_hold(void) {
    is_held = true;
}

bool interrupt_is_pending(void) {
    return is_pending;
}
