/* Comes before each kernel. With Python 3.10's limited API, one build serves every target, and needs no
 * target's headers. The buffer protocol joined that API in 3.11, unchanged from what 3.10 exports. */
#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

typedef struct {
    void *buf;
    PyObject *obj;
    Py_ssize_t len, itemsize;
    int readonly, ndim;
    char *format;
    Py_ssize_t *shape, *strides, *suboffsets;
    void *internal;
} Py_buffer;

PyAPI_FUNC(int) PyObject_GetBuffer(PyObject *, Py_buffer *, int);
PyAPI_FUNC(void) PyBuffer_Release(Py_buffer *);

#define PyBUF_SIMPLE 0
#define PyBUF_WRITABLE 0x1
#define PyBUF_FORMAT 0x4
#define PyBUF_ND 0x8
#define PyBUF_STRIDES 0x18
#define PyBUF_C_CONTIGUOUS 0x38
#define PyBUF_F_CONTIGUOUS 0x58
#define PyBUF_ANY_CONTIGUOUS 0x98
#define PyBUF_INDIRECT 0x118
#define PyBUF_RECORDS_RO (PyBUF_STRIDES | PyBUF_FORMAT)
#define PyBUF_RECORDS (PyBUF_RECORDS_RO | PyBUF_WRITABLE)
#define PyBytes_AS_STRING PyBytes_AsString

/* Python's headers leave these slots out until 3.11, and Cython then makes types that export no buffer. */
#undef Py_bf_getbuffer
#undef Py_bf_releasebuffer
#define Py_bf_getbuffer 1
#define Py_bf_releasebuffer 2
