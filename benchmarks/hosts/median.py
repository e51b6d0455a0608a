"""Usage: median.py SECONDS. Repeats OpenCV's 5x5 median of a 1080p picture for that long, and verifies it."""

import json
import os
import sys
import time

import cv2
import numpy as np
import pyopencl as cl

os.environ["OPENCV_OPENCL_DEVICE"] = ":ALL:0"  # or it takes only a GPU
if not cv2.ocl.useOpenCL():
    sys.exit("OpenCV does not use the OpenCL device")
picture = np.random.default_rng(7).integers(0, 256, (1080, 1920), dtype=np.uint8)
on_device, seconds = cv2.UMat(picture), []
while sum(seconds[1:]) < float(sys.argv[1]):
    start = time.perf_counter()
    result = cv2.medianBlur(on_device, 5)
    cv2.ocl.finish()
    seconds.append(time.perf_counter() - start)
np.testing.assert_array_equal(result.get(), cv2.medianBlur(picture, 5))
print(json.dumps({"platform": cl.get_platforms()[0].name, "seconds": seconds}))
