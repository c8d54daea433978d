# Where an array lies in memory, and how several are walked together.

cdef int axis_among(axis, int ndim) except -1:
    cdef int overflow = 0
    cdef long number = PyLong_AsLongAndOverflow(axis, &overflow) if type(axis) is int else ndim
    if -ndim <= number < ndim and not overflow:
        return number + ndim if number < 0 else number
    return normalize_axis_index(axis, ndim)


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


cdef bint has_whole_strides(cnp.ndarray array) noexcept:
    """Complex numbers need only the alignment of their parts, and so may lie 1.5 elements apart."""
    for axis in range(array.ndim):
        if array.shape[axis] > 1 and array.strides[axis] % cnp.PyArray_ITEMSIZE(array):
            return False
    return True


cdef struct Axis:
    int64_t length
    int64_t[MAX_ARRAYS] strides  # in bytes


cdef int axes_beside(PyObject **arrays, int held, int axis, Axis *axes) except -1:
    """Those other than `axis`, on which the arrays must agree."""
    cdef cnp.ndarray first = <cnp.ndarray>arrays[0], array
    cdef int count = 0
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
            axes[count].length = first.shape[k]
            for index in range(held):
                axes[count].strides[index] = (<cnp.ndarray>arrays[index]).strides[k]
            count += 1
    return count


cdef int arrange(Axis *axes, int count, int held, int lead) noexcept:
    """Fuses the axes where all arrays allow it, and leaves at least two. The first is the nearest
    in the leading array's memory, and the second is the longest of the rest."""
    cdef int fused = 0, k, place
    cdef bint fits
    for k in range(1, count):
        for place in range(k, 0, -1):
            if llabs(axes[place - 1].strides[lead]) > llabs(axes[place].strides[lead]):
                axes[place - 1], axes[place] = axes[place], axes[place - 1]
    for k in range(count):
        fits = fused > 0
        for index in range(held if fits else 0):
            fits &= axes[k].strides[index] == axes[fused - 1].strides[index] * axes[fused - 1].length
        if fits:
            axes[fused - 1].length *= axes[k].length
        else:
            axes[fused], fused = axes[k], fused + 1
    for k in range(fused, 2):
        axes[k].length = 1
        for index in range(held):
            axes[k].strides[index] = 0
    for k in range(2, fused):
        if axes[k].length > axes[1].length:
            axes[1], axes[k] = axes[k], axes[1]
    if axes[0].length < min(FEW_LINES, axes[1].length):
        axes[0], axes[1] = axes[1], axes[0]
    return max(fused, 2)
