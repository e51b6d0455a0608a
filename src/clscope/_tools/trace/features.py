"""The features, in the order in which they see a call. The first sees it as the program made it."""

from clscope._tools.trace.advice import Advice
from clscope._tools.trace.builds import Builds
from clscope._tools.trace.call_log import CallLog
from clscope._tools.trace.capturing import Capturing
from clscope._tools.trace.describing import Descriptions
from clscope._tools.trace.dispatch import MakeFeature
from clscope._tools.trace.dumps import Dumps
from clscope._tools.trace.errors import Errors
from clscope._tools.trace.leaks import Leaks
from clscope._tools.trace.overrides import CommandOverrides, ErrorHiding, QueryOverrides
from clscope._tools.trace.programs import Programs
from clscope._tools.trace.timing import Timing
from clscope._tools.trace.tracking import Tracking

FEATURES: tuple[MakeFeature, ...] = (
    ErrorHiding,
    CallLog,
    Errors,
    Advice,
    Descriptions,
    Leaks,
    Timing,
    QueryOverrides,
    CommandOverrides,
    Dumps,
    Capturing,
    Builds,
    Programs,
    Tracking,
)
