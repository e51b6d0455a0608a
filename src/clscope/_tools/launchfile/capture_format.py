"""The folder that holds a captured launch. All but the .json files are as the Intercept Layer lays it out.

    kernel.cl, kernel.spv or DeviceBinary0.bin     the program
    kernelName.txt, buildOptions.txt, enqueueNumber.txt
    worksizes.txt             the global size, the local size and the offset, a line each; zeros for NULL
    Argument<i>.bin           the bytes that argument i was set to
    Local<i>.txt              the size of an argument that was set to no value
    Sampler<i>.txt            a sampler's properties, by name
    Image_MetaData_<i>.txt    the region, the pixel size, two pitches, the data type, the order and the type
    SVM_Arg_Offset_<i>.txt    how far into its buffer a pointer is
    Pre/, Post/               each buffer and image, before and after the launch
    capture.json              the manifest
    device.json               the device's profile, which older captures lack

The manifest has `format`, the `device`'s name, the program's `units` (each with `file`, `options` and
`headers`) and, under `memory`, by argument: the `allocation` that it is part of, from which `origin`, and
whether it is `readable`, `writable` and `initialised`. An image that is made from a buffer also has its
`row_pitch`, and SVM its `address`. `other_svm` describes likewise what was declared with clSetKernelExecInfo,
which is in Pre/ and Post/ as SVM_<allocation>.bin.
"""

import os

FORMAT = 1
MANIFEST = "capture.json"
DEVICE = "device.json"


def svm_file(allocation: int) -> str:
    return f"SVM_{allocation:04}.bin"


def is_capture(path: str) -> bool:
    return any(os.path.isfile(os.path.join(path, name)) for name in (MANIFEST, "worksizes.txt"))
