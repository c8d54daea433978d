# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
# cython: infer_types=True
"""The binding that every library shares: it turns NumPy arrays into an entry point's words."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int64_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy, memset

import os
import threading

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _manifest

cdef extern from "runtime/runtime.h" nogil:
    """
    extern pb_entry *const pb_entries[];
    const char *pb_missing_feature(void);
    """
    ctypedef struct pb_error:
        const char *kind
        const char *message
    ctypedef struct pb_call:
        int (*interrupted)() noexcept nogil
        void *trace
    ctypedef struct pb_entry
    pb_entry *pb_entries[]
    const pb_error pb_interrupt
    const pb_error *pb_run(pb_call *call, pb_entry *entry, int64_t *words)
    const char *pb_missing_feature()
    int pb_get_num_threads()
    void pb_set_num_threads(int count)

cdef extern from "numpy/arrayobject.h":
    object PyArray_NewLikeArray(cnp.ndarray, cnp.NPY_ORDER, cnp.dtype, bint subclass)

cdef enum:
    MAX_ARRAYS = 16
    MAX_WORDS = 256
    MAX_AXES = 64  # NumPy's own limit
    FEW_LINES = 16
    BRIEF_CALL = 1024  # elements; releasing the GIL for fewer costs more than it gives

if pb_missing_feature() != NULL:
    raise ImportError(
        f"{__package__} was built for a CPU with {pb_missing_feature().decode()}, which this one "
        "lacks. Rebuild it on this machine with `pbgen build --machine-probe`."
    )
cnp.import_array()


def get_num_threads():
    """The number of threads that a call may use, its own included."""
    return pb_get_num_threads()


def set_num_threads(count, /):
    """Sets the number of threads that later calls may use."""
    if count.__class__ is bool or not hasattr(count, "__index__"):
        raise TypeError(f"the number of threads must be an integer, not {type(count).__name__}")
    if count < 1:
        raise ValueError(f"the number of threads must be at least 1, not {count}")
    pb_set_num_threads(min(count, 1 << 30))


# Signals. Only the main thread runs their handlers, so only its calls stop to look.

cdef long main_thread = threading.main_thread().ident
cdef list raised_by_handlers = []


def _adopt_this_thread():
    global main_thread
    main_thread = PyThread_get_thread_ident()


os.register_at_fork(after_in_child=_adopt_this_thread)


cdef int handle_signals() noexcept with gil:
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        raised_by_handlers.append(error)
        return 1
    return 0


cdef int fail(const pb_error *error) except -1:
    if error == &pb_interrupt:
        raise raised_by_handlers.pop()
    module, _, name = error.kind.decode().rpartition(":")
    raise getattr(__import__(module or "builtins", fromlist=[name]), name)(error.message.decode())


cdef dict tallies_by_thread = {}


def traced(call, cnp.ndarray tallies):
    tallies_by_thread[PyThread_get_thread_ident()] = tallies
    try:
        call()
    finally:
        tallies_by_thread.pop(PyThread_get_thread_ident(), None)


# Layouts

def empty_like(cnp.ndarray prototype not None, cnp.dtype dtype=None):
    """numpy.empty_like, in a quarter of the time."""
    if dtype is None:
        dtype = prototype.descr
    Py_INCREF(dtype)  # NumPy takes this reference over
    return PyArray_NewLikeArray(prototype, cnp.NPY_KEEPORDER, dtype, True)


cdef bint overlap(cnp.ndarray a, cnp.ndarray b) noexcept:
    """Whether the ranges of addresses meet, which is cheap and errs on the safe side."""
    cdef int64_t[2] first, second
    extent(a, first)
    extent(b, second)
    return first[0] < second[1] and second[0] < first[1]


cdef void extent(cnp.ndarray array, int64_t *ends) noexcept:
    cdef int64_t span
    ends[0] = <int64_t>array.data
    ends[1] = ends[0] + cnp.PyArray_ITEMSIZE(array)
    for axis in range(array.ndim):
        span = (array.shape[axis] - 1) * array.strides[axis]
        ends[span > 0] += span


cdef bint coincide(cnp.ndarray a, cnp.ndarray b) noexcept:
    if a.data != b.data or not cnp.PyArray_SAMESHAPE(a, b):
        return False
    for axis in range(a.ndim):
        if a.shape[axis] > 1 and a.strides[axis] != b.strides[axis]:
            return False
    return True


cdef bint may_overlap_itself(cnp.ndarray array) noexcept:
    """False if every axis steps over all that the axes of shorter strides cover."""
    cdef int64_t covered, step
    for axis in range(array.ndim):
        covered, step = 0, llabs(array.strides[axis])
        for other in range(array.ndim):
            if other != axis and llabs(array.strides[other]) <= step:
                covered += (array.shape[other] - 1) * llabs(array.strides[other])
        if array.shape[axis] > 1 and step <= covered:
            return True
    return False


cdef struct Axis:
    int64_t length
    int64_t[MAX_ARRAYS] strides  # in bytes


cdef int batch_axes(PyObject **arrays, int held, int axis, Axis *axes) except -1:
    """The axes other than `axis`, fused where all arrays allow it; at least two. The first is
    the nearest in memory, and the second is the longest of the rest."""
    cdef cnp.ndarray first = <cnp.ndarray>arrays[0], array
    cdef int count = 0, fused = 0, k, place
    cdef bint fits
    for index in range(held):
        array = <cnp.ndarray>arrays[index]
        fits = array.ndim == first.ndim
        for k in range(first.ndim):
            fits = fits and (k == axis or array.shape[k] == first.shape[k])
        if not fits:
            raise ValueError(f"the arrays' shapes must agree, except along axis {axis}")
    for k in range(first.ndim):
        if k != axis and first.shape[k] != 1:
            place = count
            while place > 0 and llabs(axes[place - 1].strides[0]) > llabs(first.strides[k]):
                axes[place], place = axes[place - 1], place - 1
            axes[place].length, count = first.shape[k], count + 1
            for index in range(held):
                axes[place].strides[index] = (<cnp.ndarray>arrays[index]).strides[k]
    for k in range(count):
        fits = fused > 0
        for index in range(held if fits else 0):
            fits &= axes[k].strides[index] == axes[fused - 1].strides[index] * axes[fused - 1].length
        if fits:
            axes[fused - 1].length *= axes[k].length
        else:
            axes[fused], fused = axes[k], fused + 1
    for k in range(fused, 2):
        memset(&axes[k], 0, sizeof(Axis))
        axes[k].length = 1
    for k in range(2, fused):
        if axes[k].length > axes[1].length:
            axes[1], axes[k] = axes[k], axes[1]
    if axes[0].length < min(FEW_LINES, axes[1].length):
        axes[0], axes[1] = axes[1], axes[0]
    return max(fused, 2)


# Calls

@cython.final
cdef class Parameter:
    cdef str name
    cdef object dtype
    cdef char kind
    cdef int itemsize, ndim, may_be  # ndim is 0 for a number; may_be counts arrays, or is -1
    cdef int64_t least, greatest
    cdef bint reads, writes, dense

    def __init__(self, name, dtype, ndim=0, access="in", dense=False, may_be=-1):
        self.name, self.dtype, self.ndim, self.may_be = name, np.dtype(dtype), ndim, may_be
        self.kind, self.itemsize = ord(self.dtype.kind), self.dtype.itemsize
        self.reads, self.writes, self.dense = access != "out", access != "in", dense
        if self.kind in b"iu":
            self.least = -(2 ** (8 * self.dtype.itemsize - 1)) if self.kind == b"i" else 0
            self.greatest = min(2 ** (8 * self.dtype.itemsize) - 1 + self.least, 2**63 - 1)

    cdef int64_t word(self, value) except? -1:
        cdef double real
        cdef int64_t word
        if self.kind == b"b":
            return 1 if value else 0
        if self.kind == b"f":
            real = value
            memcpy(&word, &real, sizeof(word))
            return word
        if self.kind == b"u" and self.itemsize == 8:
            return <unsigned long long>value
        word = value
        if not self.least <= word <= self.greatest:
            raise OverflowError(f"{self.name} = {value} does not fit in {self.dtype}")
        return word

    cdef int require(self, value, bint bits, bint batched) except -1:
        if not cnp.PyArray_Check(value):
            raise TypeError(f"{self.name} must be an array, not {type(value).__name__}")
        cdef cnp.ndarray array = value
        cdef char kind = array.descr.kind
        if cnp.PyArray_ITEMSIZE(array) != self.itemsize or not (
            kind in b"biufmM" if bits else kind == self.kind
        ):
            raise TypeError(f"{self.name} must hold {self.dtype}, not {value.dtype}")
        if (self.ndim != 3 or self.dense) if batched else array.ndim != self.ndim:
            raise ValueError(f"{self.name} must have {self.ndim} dimensions")
        if self.writes and not cnp.PyArray_ISWRITEABLE(array):
            raise ValueError("output array is read-only")
        return 0

    cdef bint can_use(self, PyObject **arrays, int held, int place) noexcept:
        cdef cnp.ndarray array = <cnp.ndarray>arrays[place], other
        cdef int last = array.ndim - 1
        if self.dense and array.shape[last] > 1 and array.strides[last] != self.itemsize:
            return False
        for index in range(held if self.writes else 0):
            other = <cnp.ndarray>arrays[index]
            if index != place and overlap(array, other):
                if index != self.may_be or not coincide(array, other):
                    return False
        return cnp.PyArray_ISBEHAVED_RO(array) and not (self.writes and may_overlap_itself(array))

    cdef stand_in(self, array):
        make = np.array if self.reads else np.empty_like
        native = array.dtype.newbyteorder("=")
        return make(array, native, order="C" if self.dense else "K", subok=False)


cdef struct Call:
    # Borrowed: the caller's arguments, or the stand-ins, keep them alive.
    PyObject *values[MAX_WORDS]
    PyObject *arrays[MAX_ARRAYS]
    int held
    int axis  # -1 unless the call is along one


@cython.final
cdef class Kernel:
    cdef str name
    cdef pb_entry *entry
    cdef tuple parameters, array_parameters  # with records spread out
    cdef bint bits

    def __init__(self, name, bits=False):
        if name not in _manifest.KERNELS:
            raise ValueError(f"there is no kernel {name}; there are {', '.join(_manifest.KERNELS)}")
        index, described = _manifest.KERNELS[name]
        self.name, self.entry, self.bits = name, pb_entries[index], bits
        self.parameters = tuple([Parameter(*description) for description in described])
        self.array_parameters = tuple([p for p in self.parameters if (<Parameter>p).ndim])

    def __call__(self, *arguments):
        self.call(arguments, -1)

    def along(self, axis, tuple arguments not None, /):
        cdef int ndim = (<cnp.ndarray?>arguments[0]).ndim if arguments else 0
        cdef bint is_last = type(axis) is int and axis == -1 and ndim > 0
        self.call(arguments, ndim - 1 if is_last else normalize_axis_index(axis, ndim))

    cdef int call(self, tuple arguments, int axis) except -1:
        cdef Call call
        cdef Parameter parameter
        cdef list stand_ins = None
        call.axis = axis
        self.gather(&call, arguments)
        for place in range(call.held):
            parameter = <Parameter>self.array_parameters[place]
            if not parameter.can_use(call.arrays, call.held, place):
                array = <object>call.arrays[place]
                stand_in = parameter.stand_in(array)
                stand_ins = [*(stand_ins or ()), (parameter.writes, array, stand_in)]
                call.arrays[place] = <PyObject *>stand_in
        self.run(&call)
        if stand_ins is not None:
            for is_output, array, stand_in in stand_ins:
                if is_output:
                    np.copyto(np.asarray(array), stand_in)
        return 0

    cdef int gather(self, Call *call, tuple arguments) except -1:
        cdef Py_ssize_t count = 0
        cdef bint is_record
        cdef Parameter parameter
        for argument in arguments:
            is_record = isinstance(argument, tuple)
            for field in range(len(<tuple>argument) if is_record else 1):
                value = (<tuple>argument)[field] if is_record else argument
                call.values[count % MAX_WORDS] = <PyObject *>value
                count += 1
        if count != len(self.parameters):
            names = ", ".join([(<Parameter>p).name for p in self.parameters])
            raise TypeError(f"{self.name} takes ({names})")
        call.held = 0
        for index in range(count):
            parameter = <Parameter>self.parameters[index]
            if parameter.ndim:
                parameter.require(<object>call.values[index], self.bits, call.axis >= 0)
                call.arrays[call.held] = call.values[index]
                call.held += 1
        return 0

    cdef int run(self, Call *given) except -1:
        cdef int64_t[MAX_WORDS] words
        cdef int[MAX_ARRAYS] addresses  # where each array's is, in the words
        cdef Axis[MAX_AXES] axes
        cdef int axis = given.axis, at = 0, place = 0, k
        cdef int count = batch_axes(given.arrays, given.held, axis, axes) if axis >= 0 else 0
        cdef int64_t elements = 0, stride
        cdef Parameter parameter
        cdef cnp.ndarray array
        for index in range(len(self.parameters)):
            parameter = <Parameter>self.parameters[index]
            if not parameter.ndim:
                words[at] = parameter.word(<object>given.values[index])
                at += 1
                continue
            array = <cnp.ndarray>given.arrays[place]
            addresses[place], words[at] = at, <int64_t>array.data
            elements += cnp.PyArray_SIZE(array)
            for k in range(parameter.ndim):
                if axis < 0 or k == 2:
                    words[at + 1 + k] = array.shape[k if axis < 0 else axis]
                    stride = array.strides[k if axis < 0 else axis]
                else:
                    words[at + 1 + k], stride = axes[1 - k].length, axes[1 - k].strides[place]
                words[at + 1 + parameter.ndim + k] = stride // parameter.itemsize
            at, place = at + 1 + 2 * parameter.ndim - parameter.dense, place + 1
        if axis >= 0 and elements == 0:
            return 0

        cdef pb_call call
        cdef const pb_error *error
        memset(&call, 0, sizeof(call))
        if PyThread_get_thread_ident() == main_thread:
            call.interrupted = handle_signals
        tallies = tallies_by_thread.get(PyThread_get_thread_ident()) if tallies_by_thread else None
        if tallies is not None:
            call.trace = (<cnp.ndarray>tallies).data
        if axis >= 0 and elements < BRIEF_CALL:
            error = run_batch(&call, self.entry, words, addresses, place, axes, count)
        else:
            with nogil:
                error = run_batch(&call, self.entry, words, addresses, place, axes, count)
        return fail(error) if error else 0


cdef const pb_error *run_batch(
    pb_call *call, pb_entry *entry, int64_t *words, int *addresses, int arrays, Axis *axes, int count
) noexcept nogil:
    """The kernel takes two batch axes, so any others are looped over here."""
    cdef const pb_error *error = NULL
    cdef Axis *outer
    if count <= 2:
        return pb_run(call, entry, words)
    outer = &axes[count - 1]
    for _ in range(outer.length):
        error = error or run_batch(call, entry, words, addresses, arrays, axes, count - 1)
        for place in range(arrays):
            words[addresses[place]] += outer.strides[place]
    for place in range(arrays):
        words[addresses[place]] -= outer.length * outer.strides[place]
    return error
