"""The child process that holds R: `python worker.py REQUESTS ANSWERS`.

R must be loaded before NumPy and pandas, whose C++ runtime can be too old for it. A process of
its own also keeps R's crashes and locale changes away from the user.
"""

import json
import pickle
import sys
from array import array
from pathlib import Path
from typing import Any

lazy import rpy2.rinterface as ri


def main(requests: str, answers: str) -> None:
    ri.embedded.set_initoptions(("featreport", "--quiet", "--vanilla"))  # nor a saved workspace
    ri.initr()

    def to_r(value: Any) -> Any:
        if isinstance(value, bytes):
            return ri.FloatSexpVector.from_memoryview(memoryview(array("d", value)))
        if isinstance(value, dict):
            converted = to_r(list(value.values()))
            converted.do_slot_assign("names", ri.StrSexpVector(list(value)))
            return converted
        if isinstance(value, list):
            return ri.ListSexpVector([to_r(item) for item in value])
        if isinstance(value, tuple | str):
            return ri.StrSexpVector([value] if isinstance(value, str) else value)
        return ri.NULL if value is None else ri.FloatSexpVector([float(value)])

    for script in sorted(Path(__file__).parents[1].rglob("*.R")):
        ri.baseenv["source"](str(script))
    replies = []
    for request in pickle.loads(Path(requests).read_bytes()):
        parts = map(list, ri.globalenv["answer"](to_r(request)))
        replies.append(dict(zip(("names", "values", "warnings", "problem"), parts, strict=True)))
    version = ri.evalr("as.character(getRversion())")[0]
    Path(answers).write_text(json.dumps({"r_version": version, "replies": replies}))


if __name__ == "__main__":
    main(*sys.argv[1:])
