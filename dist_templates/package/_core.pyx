# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
# cython: infer_types=True
"""The binding that every library shares: it turns NumPy arrays into an entry point's words."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.number cimport PyNumber_Index
from cpython.object cimport PyObject, PyTypeObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_GET_ITEM
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy, memmove, memset

import importlib
import os
import threading

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

# Not a relative import, which Cython would resolve by the name that it compiled this under.
_manifest = importlib.import_module(f"{__package__}._manifest")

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
    object PyArray_NewFromDescr(
        PyTypeObject *kind, object dtype, int ndim, cnp.npy_intp *shape, cnp.npy_intp *strides,
        void *data, int flags, PyObject *owner
    )
    PyTypeObject PyArray_Type
    object PyArray_Empty(int ndim, cnp.npy_intp *shape, object dtype, bint fortran)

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
    """The number of threads that a call may use, its own included.

    >>> get_num_threads() >= 1
    True
    """
    return pb_get_num_threads()


def set_num_threads(count, /):
    """Sets the number of threads that later calls may use, from any thread of the process.

    >>> before = get_num_threads()
    >>> set_num_threads(1)
    >>> get_num_threads()
    1
    >>> set_num_threads(before)
    """
    if count.__class__ is bool or not hasattr(count, "__index__"):
        raise TypeError(f"the number of threads must be an integer, not {type(count).__name__}")
    if count < 1:
        raise ValueError(f"the number of threads must be at least 1, not {count}")
    pb_set_num_threads(min(count, 1 << 30))


get_num_threads.__module__ = set_num_threads.__module__ = __name__  # for pickle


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


include "layouts.pxi"
include "results.pxi"


# Calls

cdef enum Batching:
    SINGLE
    ALONG  # one axis is the transform's last, and the others make its first two
    STACKED  # the last axes are the transform's last, and the others broadcast into its first two


@cython.final
cdef class Parameter:
    cdef str name
    cdef object dtype
    cdef char kind
    cdef int itemsize, shift  # itemsize is 1 << shift
    cdef int ndim, may_be  # ndim is 0 for a number; may_be counts arrays, or is -1
    cdef uint64_t optional  # the sizes that an array with too few dimensions lacks, a bit each
    cdef int[MAX_AXES] sizes  # for each axis, the number of its size among the transform's
    cdef int64_t least, greatest
    cdef bint reads, writes, dense

    def __init__(self, name, dtype, sizes=(), access="in", dense=False, may_be=-1):
        self.name, self.dtype, self.ndim, self.may_be = name, np.dtype(dtype), len(sizes), may_be
        self.kind, self.itemsize = ord(self.dtype.kind), self.dtype.itemsize
        self.shift = self.dtype.itemsize.bit_length() - 1
        for axis, size in enumerate(sizes):
            self.sizes[axis] = size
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
        word = value if type(value) is int else PyNumber_Index(value)
        if not self.least <= word <= self.greatest:
            raise OverflowError(f"{self.name} = {value} does not fit in {self.dtype}")
        return word

    cdef int require(self, value, bint bits, Batching batching) except -1:
        if not cnp.PyArray_Check(value):
            raise TypeError(f"{self.name} must be an array, not {type(value).__name__}")
        cdef cnp.ndarray array = value
        cdef char kind = array.descr.kind
        if cnp.PyArray_ITEMSIZE(array) != self.itemsize or not (
            kind in b"biufmM" if bits else kind == self.kind
        ):
            raise TypeError(f"{self.name} must hold {self.dtype}, not {value.dtype}")
        if batching == ALONG and (self.ndim != 3 or self.dense):
            raise ValueError(f"{self.name} is not declared as a strided (planes, lines, n)")
        if batching == STACKED and self.ndim < 2:
            raise ValueError(f"{self.name} is not declared as (planes, lines, ...)")
        if batching == SINGLE and array.ndim != self.ndim:
            raise ValueError(f"{self.name} must have {self.ndim} dimensions")
        if self.writes and not cnp.PyArray_ISWRITEABLE(array):
            raise ValueError("output array is read-only")
        return 0

    cdef int rank(self, uint64_t missing) noexcept:
        """The dimensions of what is stacked."""
        cdef int rank = self.ndim - 2
        for k in range(2, self.ndim if missing else 0):
            rank -= self.lacks(k, missing)
        return rank

    cdef inline bint lacks(self, int axis, uint64_t missing) noexcept:
        return self.sizes[axis] < 64 and missing >> self.sizes[axis] & 1

    cdef bint can_use(self, PyObject **arrays, int held, int place) noexcept:
        cdef cnp.ndarray array = <cnp.ndarray>arrays[place], other
        cdef int last = array.ndim - 1
        if self.dense and last >= 0 and array.shape[last] > 1 and array.strides[last] != self.itemsize:
            return False
        for index in range(held if self.writes else 0):
            other = <cnp.ndarray>arrays[index]
            if index != place and overlap(array, other):
                if index != self.may_be or not coincide(array, other):
                    return False
        if self.kind == b"c" and not has_whole_strides(array):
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
    Batching batching
    int axis  # along which
    uint64_t missing  # optional sizes
    int[MAX_ARRAYS] stacked  # for each array, how many of its axes are the stack's
    int depth  # how many axes a stack has
    cnp.npy_intp[2 * MAX_AXES] shape  # a stack's, with room for what is stacked


@cython.final
cdef class Kernel:
    cdef str name
    cdef pb_entry *entry
    cdef tuple parameters, array_parameters  # with records spread out
    cdef bint bits
    cdef bint maps_one  # whether it is from one batch of any strides to another, and numbers follow
    cdef int size_count

    def __init__(self, name, bits=False, optional=()):
        if name not in _manifest.KERNELS:
            raise ValueError(f"there is no kernel {name}; there are {', '.join(_manifest.KERNELS)}")
        index, sizes, described = _manifest.KERNELS[name]
        self.name, self.entry, self.bits = name, pb_entries[index], bits
        self.parameters = tuple([Parameter(*description) for description in described])
        self.array_parameters = tuple([p for p in self.parameters if (<Parameter>p).ndim])
        self.size_count = len(sizes)
        self.maps_one = len(self.array_parameters) == 2 and self.array_parameters == self.parameters[:2]
        cdef Parameter parameter
        for parameter in self.array_parameters:
            self.maps_one &= parameter.ndim == (<Parameter>self.array_parameters[0]).ndim > 2
            self.maps_one &= not parameter.dense and parameter.writes == (parameter is not self.parameters[0])
            own = {sizes[parameter.sizes[axis]] for axis in range(parameter.ndim)}
            parameter.optional = sum([1 << sizes.index(size) for size in own.intersection(optional)])

    def __call__(self, *arguments):
        cdef Call call
        self.gather(&call, arguments, SINGLE)
        self.call(&call)

    def along(self, axis, tuple arguments not None, /):
        cdef Call call
        cdef int ndim = (<cnp.ndarray?>arguments[0]).ndim if arguments else 0
        call.axis = axis_among(axis, ndim)
        self.gather(&call, arguments, ALONG)
        self.call(&call)

    cdef into_new(self, cnp.ndarray array, axis, length, tuple numbers):
        """A new result overlaps nothing, so a well-behaved input leaves nothing to test."""
        cdef Call call
        call.axis = axis_among(axis, array.ndim)
        cdef Parameter source = <Parameter?>self.array_parameters[0]
        cdef Parameter target = <Parameter?>self.array_parameters[1]
        cdef cnp.npy_intp points = array.shape[call.axis] if length is None else length
        result = new_along(array, call.axis, points, target.dtype)
        call.batching = ALONG if source.ndim == 3 else STACKED
        call.depth = call.stacked[0] = call.stacked[1] = array.ndim + 2 - source.ndim
        if not (
            self.maps_one and cnp.PyArray_ISCARRAY_RO(array) and 2 + len(numbers) == len(self.parameters)
            and cnp.PyArray_ITEMSIZE(array) == source.itemsize and array.descr.kind == source.kind
            and (call.batching == ALONG or 0 <= call.depth <= call.axis)
        ):
            arguments = (array, result) + numbers
            self.along(axis, arguments) if call.batching == ALONG else self.stacked(arguments)
            return result
        call.held, call.missing = 2, 0
        call.arrays[0], call.arrays[1] = <PyObject *>array, <PyObject *>result
        for index in range(len(numbers)):
            call.values[2 + index] = PyTuple_GET_ITEM(numbers, index)
        memcpy(call.shape, array.shape, call.depth * sizeof(cnp.npy_intp))
        self.run(&call)
        return result

    cpdef stacked(self, tuple arguments):
        cdef Call call
        cdef int64_t[MAX_WORDS] sizes
        cdef Parameter parameter
        self.gather(&call, arguments, STACKED)
        self.broadcast(&call, sizes)
        outputs, made = None, 0
        for place in range(call.held):
            parameter = <Parameter>self.array_parameters[place]
            if parameter.writes:
                output = <object>call.arrays[place]
                if output is None:
                    output, made = self.new_output(&call, parameter, sizes), made + 1
                    call.arrays[place], call.stacked[place] = <PyObject *>output, call.depth
                if outputs is None:
                    outputs = output
                else:
                    outputs = (*outputs, output) if type(outputs) is tuple else (outputs, output)
        self.call(&call)
        is_number = made and cnp.PyArray_Check(outputs) and (<cnp.ndarray>outputs).ndim == 0
        return outputs[()] if is_number else outputs

    cdef int broadcast(self, Call *call, int64_t *sizes) except -1:
        """Finds the shape of the stack, which no output may fall short of, and the other sizes."""
        cdef Parameter parameter
        cdef cnp.ndarray array
        cdef int own, k
        cdef cnp.npy_intp *shape
        cdef bint fits = True
        call.depth = 0
        for k in range(self.size_count):
            sizes[k] = -1
        for place in range(call.held):
            parameter = <Parameter>self.array_parameters[place]
            if parameter.reads and (<cnp.ndarray>call.arrays[place]).ndim < parameter.ndim - 2:
                call.missing |= parameter.optional
        for place in range(call.held):
            if call.arrays[place] != <PyObject *>None:
                parameter, array = <Parameter>self.array_parameters[place], <cnp.ndarray>call.arrays[place]
                own = call.stacked[place] = array.ndim - parameter.rank(call.missing)
                if own < 0:
                    raise ValueError(f"{self.name}: {parameter.name} has too few dimensions")
                while call.depth < own:
                    memmove(&call.shape[1], call.shape, call.depth * sizeof(cnp.npy_intp))
                    call.shape[0], call.depth = 1, call.depth + 1
                shape = &call.shape[call.depth - own]
                for k in range(own):
                    shape[k] = array.shape[k] if shape[k] == 1 else shape[k]
                    fits &= array.shape[k] == shape[k] or array.shape[k] == 1
                for k in range(2, parameter.ndim):
                    if not parameter.lacks(k, call.missing):
                        fits &= sizes[parameter.sizes[k]] in (-1, array.shape[own])
                        sizes[parameter.sizes[k]] = array.shape[own]
                        own += 1
        for place in range(call.held if call.depth else 0):
            parameter = <Parameter>self.array_parameters[place]
            if parameter.writes and call.arrays[place] != <PyObject *>None:
                array, own = <cnp.ndarray>call.arrays[place], call.stacked[place]
                for k in range(1, call.depth + 1):
                    fits &= call.shape[call.depth - k] == (array.shape[own - k] if k <= own else 1)
        if not fits:
            shapes = [np.shape(<object>call.arrays[k]) for k in range(call.held)]
            listed = " and ".join([str(shape_) for shape_ in shapes if shape_])
            raise ValueError(f"{self.name}: the shapes {listed} do not match or broadcast")
        return 0

    cdef new_output(self, Call *call, Parameter parameter, int64_t *sizes):
        """With `bits`, one as wide as the first array has that array's dtype."""
        dtype, first = parameter.dtype, <Parameter>self.array_parameters[0]
        if self.bits and dtype is first.dtype and call.arrays[0] != <PyObject *>None:
            dtype = (<cnp.ndarray>call.arrays[0]).descr
            if not cnp.PyArray_ISNOTSWAPPED(<cnp.ndarray>call.arrays[0]):
                dtype = dtype.newbyteorder()
        cdef int ndim = call.depth
        for k in range(2, parameter.ndim):
            if not parameter.lacks(k, call.missing):
                call.shape[ndim], ndim = sizes[parameter.sizes[k]], ndim + 1
                if sizes[parameter.sizes[k]] < 0:
                    raise TypeError(f"{parameter.name} is needed, as no other array gives its shape")
        Py_INCREF(dtype)  # NumPy takes this reference over
        return PyArray_Empty(ndim, call.shape, dtype, False)

    cdef int stack_axes(self, Call *call, Axis *axes) noexcept:
        cdef cnp.ndarray array
        cdef int count = 0, own
        for k in range(call.depth):
            if call.shape[k] != 1:
                axes[count].length = call.shape[k]
                for place in range(call.held):
                    array = <cnp.ndarray>call.arrays[place]
                    own = call.stacked[place] + k - call.depth
                    is_there = own >= 0 and array.shape[own] != 1
                    axes[count].strides[place] = array.strides[own] if is_there else 0
                count += 1
        return count

    cdef int call(self, Call *call) except -1:
        cdef Parameter parameter
        cdef list stand_ins = None
        for place in range(call.held):
            parameter = <Parameter>self.array_parameters[place]
            if not parameter.can_use(call.arrays, call.held, place):
                array = <object>call.arrays[place]
                stand_in = parameter.stand_in(array)
                stand_ins = [*(stand_ins or ()), (parameter.writes, array, stand_in)]
                call.arrays[place] = <PyObject *>stand_in
        self.run(call)
        if stand_ins is not None:
            for is_output, array, stand_in in stand_ins:
                if is_output:
                    np.copyto(np.asarray(array), stand_in)
        return 0

    cdef int gather(self, Call *call, tuple arguments, Batching batching) except -1:
        cdef size_t count = 0
        cdef bint is_record
        cdef Parameter parameter
        for argument in arguments:
            is_record = isinstance(argument, tuple)
            for field in range(len(<tuple>argument) if is_record else 1):
                value = (<tuple>argument)[field] if is_record else argument
                call.values[count % MAX_WORDS] = <PyObject *>value
                count += 1
        if count != <size_t>len(self.parameters):
            names = ", ".join([(<Parameter>p).name for p in self.parameters])
            raise TypeError(f"{self.name} takes ({names})")
        call.held, call.batching, call.missing = 0, batching, 0
        for index in range(count):
            parameter = <Parameter>self.parameters[index]
            if parameter.ndim:
                value = <object>call.values[index]
                if value is not None or parameter.reads or batching != STACKED:
                    parameter.require(value, self.bits, batching)
                call.arrays[call.held] = call.values[index]
                call.held += 1
        return 0

    cdef int run(self, Call *given) except -1:
        cdef int64_t[MAX_WORDS] words
        cdef int[MAX_ARRAYS] addresses  # where each array's is, in the words
        cdef Axis[MAX_AXES] axes
        cdef int count = 0, at = 0, place = 0, k, axis
        cdef bint is_batch = given.batching != SINGLE
        cdef int64_t elements = 0, stride
        cdef Parameter parameter
        cdef cnp.ndarray array
        if given.batching == ALONG:
            count = axes_beside(given.arrays, given.held, given.axis, axes)
            count = arrange(axes, count, given.held, 0)
        elif given.batching == STACKED:
            count = arrange(axes, self.stack_axes(given, axes), given.held, given.held - 1)
        for index in range(len(self.parameters)):
            parameter = <Parameter>self.parameters[index]
            if not parameter.ndim:
                words[at] = parameter.word(<object>given.values[index])
                at += 1
                continue
            array = <cnp.ndarray>given.arrays[place]
            addresses[place], words[at] = at, <int64_t>array.data
            elements += cnp.PyArray_SIZE(array)
            axis = given.axis if given.batching == ALONG else given.stacked[place] if is_batch else 0
            for k in range(parameter.ndim):
                if is_batch and k < 2:
                    words[at + 1 + k], stride = axes[1 - k].length, axes[1 - k].strides[place]
                elif parameter.lacks(k, given.missing):
                    words[at + 1 + k], stride = 1, parameter.itemsize
                else:
                    words[at + 1 + k], stride = array.shape[axis], array.strides[axis]
                    axis += 1
                words[at + 1 + parameter.ndim + k] = stride >> parameter.shift
            at, place = at + 1 + 2 * parameter.ndim - parameter.dense, place + 1
        if is_batch and elements == 0:
            return 0

        cdef pb_call call
        cdef const pb_error *error
        memset(&call, 0, sizeof(call))
        if PyThread_get_thread_ident() == main_thread:
            call.interrupted = handle_signals
        tallies = tallies_by_thread.get(PyThread_get_thread_ident()) if tallies_by_thread else None
        if tallies is not None:
            call.trace = (<cnp.ndarray>tallies).data
        if is_batch and elements < BRIEF_CALL:
            error = run_batch(&call, self.entry, words, addresses, place, axes, count)
        else:
            with nogil:
                error = run_batch(&call, self.entry, words, addresses, place, axes, count)
        return fail(error) if error else 0


@cython.final
cdef class Overloads:
    cdef list kernels  # by NumPy's type number

    def __init__(self, kernels):
        by_number = {np.dtype(dtype).num: kernel for dtype, kernel in kernels.items()}
        self.kernels = [<Kernel?>by_number[k] if k in by_number else None for k in range(max(by_number) + 1)]

    cdef Kernel kernel_for(self, first):
        cdef int number = cnp.PyArray_TYPE(<cnp.ndarray>first) if cnp.PyArray_CheckExact(first) else -1
        return <Kernel>self.kernels[number] if 0 <= number < len(self.kernels) else None

    def along(self, axis, array, length, tuple numbers not None, /):
        cdef Kernel kernel = self.kernel_for(array)
        if kernel is None or not cnp.PyArray_SIZE(<cnp.ndarray>array):
            return NotImplemented
        return kernel.into_new(<cnp.ndarray>array, axis, length, numbers)

    def stacked(self, tuple arguments not None, /):
        cdef Kernel kernel = self.kernel_for(arguments[0]) if arguments else None
        if kernel is None:
            return NotImplemented
        cdef int number = cnp.PyArray_TYPE(<cnp.ndarray>arguments[0])
        for place in range(1, min(len(kernel.array_parameters), len(arguments))):
            array = arguments[place]
            if array is not None or (<Parameter>kernel.array_parameters[place]).reads:
                if not cnp.PyArray_CheckExact(array) or cnp.PyArray_TYPE(<cnp.ndarray>array) != number:
                    return NotImplemented
        return kernel.stacked(arguments)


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
