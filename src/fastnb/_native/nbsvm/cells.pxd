from libc.stdint cimport int32_t


# What a model holds for one (term, class) pair. In NumPy it is a row of an int32 array with four columns.
cdef struct Cell:
    int32_t label  # the class's number
    int32_t documents  # of the class that have the term
    int32_t mass  # the sum of the term's values in those documents, in units of 1 / MASS_UNITS
    int32_t weight  # the SVM's, in units of 1 / WEIGHT_UNITS


cdef enum:
    MASS_UNITS = 1024
    WEIGHT_UNITS = 4096
    LARGEST = 0x7FFFFFFF  # sums stop here, which keeps them the same in any order


cdef inline const Cell* as_cells(const int32_t[:, ::1] cells) except? NULL:
    if cells.shape[1] != 4:
        raise ValueError("A cell has four numbers.")
    return <const Cell*>&cells[0, 0] if cells.shape[0] else NULL
