"""Names for array types."""

from typing import Any

from numpy.typing import NDArray

# NumPy's stubs cannot follow a dtype through most operations, so these name it for the reader.
type Floats = NDArray[Any]
type Ints = NDArray[Any]
type Bools = NDArray[Any]
