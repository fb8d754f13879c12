#include "corrie/status.h"

#define TEXT_OF(token) #token
#define VERSION_TEXT(major, minor, patch) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(patch)

const char *corrie_version(void) {
    return VERSION_TEXT(CORRIE_VERSION_MAJOR, CORRIE_VERSION_MINOR, CORRIE_VERSION_PATCH);
}

const char *corrie_status_name(corrie_status status) {
    switch (status) {
    case CORRIE_OK:
        return "ok";
    case CORRIE_ITERATION_LIMIT:
        return "iteration_limit";
    case CORRIE_STALLED:
        return "stalled";
    case CORRIE_SINGULAR:
        return "singular";
    case CORRIE_NOT_POSITIVE_DEFINITE:
        return "not_positive_definite";
    case CORRIE_CANCELLED:
        return "cancelled";
    case CORRIE_NOT_A_ROOT:
        return "not_a_root";
    case CORRIE_WRONG_GRADIENT:
        return "wrong_gradient";
    case CORRIE_INVALID_ARGUMENT:
        return "invalid_argument";
    case CORRIE_INVALID_DATA:
        return "invalid_data";
    case CORRIE_SYNTAX_ERROR:
        return "syntax_error";
    case CORRIE_FILE_ERROR:
        return "file_error";
    case CORRIE_UNSUPPORTED:
        return "unsupported";
    case CORRIE_TOO_LARGE:
        return "too_large";
    case CORRIE_CALLBACK_FAILED:
        return "callback_failed";
    case CORRIE_NO_DEVICE:
        return "no_device";
    case CORRIE_OUT_OF_MEMORY:
        return "out_of_memory";
    case CORRIE_DEVICE_ERROR:
        return "device_error";
    }
    return "unknown";
}
