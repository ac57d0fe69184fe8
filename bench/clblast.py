"""Times CLBlast's SGEMM, with its default tuning, on the first OpenCL device. Needs Debian's libclblast1."""

import ctypes
import statistics
import time
from ctypes import byref, c_float, c_size_t, c_uint64, c_void_p

import numpy as np

ALL_DEVICE_TYPES = c_uint64(0xFFFFFFFF)
COPY_HOST_POINTER = c_uint64(1 << 5)
ROW_MAJOR = 101
NOT_TRANSPOSED = 111


def gemm_milliseconds(rows: int, depth: int, columns: int, runs: int = 3) -> float:
    """The median after a first run, with the matrices on the device beforehand."""
    cl, blast = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL("libclblast.so.1")
    for function in cl.clCreateContext, cl.clCreateCommandQueue, cl.clCreateBuffer:
        function.restype = c_void_p
    platform, device = c_void_p(), c_void_p()
    cl.clGetPlatformIDs(1, byref(platform), None)
    cl.clGetDeviceIDs(platform, ALL_DEVICE_TYPES, 1, byref(device), None)
    context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
    queue = c_void_p(cl.clCreateCommandQueue(context, device, c_uint64(0), None))

    def matrix(height: int, width: int) -> list[c_void_p | c_size_t]:
        data = np.random.default_rng(0).random((height, width), np.float32)
        buffer = cl.clCreateBuffer(context, COPY_HOST_POINTER, c_size_t(data.nbytes), c_void_p(data.ctypes.data), None)
        return [c_void_p(buffer), c_size_t(0), c_size_t(width)]

    a, b, c = matrix(rows, depth), matrix(depth, columns), matrix(rows, columns)
    layout = [ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, *map(c_size_t, (rows, columns, depth))]
    times = []
    for _ in range(1 + runs):
        start = time.perf_counter()
        if status := blast.CLBlastSgemm(*layout, c_float(1), *a, *b, c_float(0), *c, byref(queue), None):
            raise RuntimeError(f"CLBlast failed with status {status}")
        cl.clFinish(queue)
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])
