/* The callbacks that the Python package gives to the library.
 *
 * ctypes' own will not do. Python runs signal handlers on entering a function, before any `try` in it, and ctypes
 * prints an exception that escapes and returns an undefined value. Here the first exception is kept, the library is
 * told to stop, and the package raises it once the call is over.
 */
#include <stddef.h>
#include <time.h>

#include "corrie/array.h"

/* From Python's stable ABI. Declaring them here ties this file to no version of Python, and needs none of its headers.
 */
typedef struct PyObject PyObject;
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
int PyErr_CheckSignals(void);
PyObject *PyErr_Occurred(void);
void PyErr_Clear(void);
void PyErr_Fetch(PyObject **type, PyObject **value, PyObject **traceback);
void PyErr_Restore(PyObject *type, PyObject *value, PyObject *traceback);
PyObject *PyObject_CallFunction(PyObject *function, const char *format, ...);
void *PyLong_AsVoidPtr(PyObject *number);
void Py_DecRef(PyObject *object);

/* _library.py has these two structs as well. */
typedef struct kept_exception {
    PyObject *type, *value, *traceback;
} kept_exception;

typedef struct hook {
    kept_exception *kept;
    PyObject *first, *second; /* borrowed; each takes four integers and returns one */
    double next_signal_check;
} hook;

CORRIE_API int corrie_hook_first(hook *self, const void *input, void *output, void *stream);
CORRIE_API int corrie_hook_second(hook *self, const void *input, void *output, void *stream);
CORRIE_API int corrie_hook_objective(hook *self, const corrie_array *x, const corrie_array *value,
                                     const corrie_array *gradient, void *stream);
CORRIE_API int corrie_hook_progress(hook *self, const void *iteration, void *stream);
CORRIE_API void *corrie_hook_allocate(hook *self, size_t bytes, corrie_location location, void *stream);
CORRIE_API void corrie_hook_release(hook *self, void *memory, size_t bytes, corrie_location location, void *stream);
CORRIE_API void corrie_hook_raise(kept_exception *kept);

/* Taking the GIL can mean a wait of 5 ms for another thread, so a solve that only watches for Ctrl-C seldom does. */
static const double seconds_between_signal_checks = 0.05;

/* The function's result, or NULL if it raised. Without a function, it only runs signal handlers. */
static void *call(hook *self, PyObject *function, size_t a, size_t b, size_t c, size_t d) {
    const int state = PyGILState_Ensure();
    void *value = NULL;
    if (function) {
        PyObject *result = PyObject_CallFunction(function, "kkkk", a, b, c, d);
        value = result ? PyLong_AsVoidPtr(result) : NULL;
        Py_DecRef(result);
    } else {
        (void)PyErr_CheckSignals();
    }
    if (PyErr_Occurred() && !self->kept->type)
        PyErr_Fetch(&self->kept->type, &self->kept->value, &self->kept->traceback);
    PyErr_Clear();
    PyGILState_Release(state);
    return value;
}

/* Non-zero if the function asks to stop, or if any has raised. */
static int call_until_failure(hook *self, PyObject *function, const void *input, void *output, void *stream) {
    return self->kept->type || call(self, function, (size_t)input, (size_t)output, (size_t)stream, 0) ||
           self->kept->type;
}

int corrie_hook_first(hook *self, const void *input, void *output, void *stream) {
    return call_until_failure(self, self->first, input, output, stream);
}

int corrie_hook_second(hook *self, const void *input, void *output, void *stream) {
    return call_until_failure(self, self->second, input, output, stream);
}

/* The function gets the arrays' data, not their views. */
int corrie_hook_objective(hook *self, const corrie_array *x, const corrie_array *value, const corrie_array *gradient,
                          void *stream) {
    return self->kept->type ||
           call(self, self->first, (size_t)x->data, (size_t)value->data, gradient ? (size_t)gradient->data : 0,
                (size_t)stream) ||
           self->kept->type;
}

int corrie_hook_progress(hook *self, const void *iteration, void *stream) {
    if (!self->first) {
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        const double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
        if (now < self->next_signal_check)
            return 0;
        self->next_signal_check = now + seconds_between_signal_checks;
    }
    return call_until_failure(self, self->first, iteration, NULL, stream);
}

void *corrie_hook_allocate(hook *self, size_t bytes, corrie_location location, void *stream) {
    return call(self, self->first, 0, bytes, location, (size_t)stream);
}

void corrie_hook_release(hook *self, void *memory, size_t bytes, corrie_location location, void *stream) {
    (void)call(self, self->second, (size_t)memory, bytes, location, (size_t)stream);
}

/* Called with the GIL held. */
void corrie_hook_raise(kept_exception *kept) {
    PyErr_Restore(kept->type, kept->value, kept->traceback);
    *kept = (kept_exception){0};
}
