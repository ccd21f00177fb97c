"""One line for each failure that lies with the machine, and with neither the input nor kinetrace."""

import errno
import re

REINSTALL_OPENCV = (
    "Uninstall every opencv-* package, then run: pip install --upgrade --force-reinstall opencv-python-headless"
)
# PyTorch, OpenCV and Python's threads raise general errors, which only their words tell apart.
GPU_FULL = re.compile(r"(CUDA|HIP|MPS)\b.{0,20}out of memory|CU(BLAS|DNN)_STATUS_\w*ALLOC\w*_FAILED")
MEMORY_FULL = re.compile(r"DefaultCPUAllocator|std::bad_alloc|Insufficient memory|Cannot allocate memory")


def explanation(error: Exception) -> str | None:
    """The cause and the remedy, or None for any other error."""
    text = str(error)
    if GPU_FULL.search(text):
        return "The GPU is out of memory. Stop other programs on it, or use --device cpu."
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM or MEMORY_FULL.search(text):
        return "Out of memory. Use fewer --jobs or a smaller --size."
    if isinstance(error, RuntimeError) and text == "can't start new thread":
        return "Out of memory, or at the system's limit of threads. Use fewer --jobs."
    if isinstance(error, ImportError) and (error.name or "").split(".")[0] == "cv2":
        return f"OpenCV cannot be loaded ({text}). {REINSTALL_OPENCV}"
    if isinstance(error, OSError):
        return f"{error.filename or 'The system refused'}: {error.strerror or text}."
    return None
