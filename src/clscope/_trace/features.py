"""The features, in the order in which they see a call. The first sees it as the program made it."""

from clscope._trace.advice import Advice
from clscope._trace.builds import Builds
from clscope._trace.call_log import CallLog
from clscope._trace.capturing import Capturing
from clscope._trace.describing import Descriptions
from clscope._trace.dumps import Dumps
from clscope._trace.errors import Errors
from clscope._trace.leaks import Leaks
from clscope._trace.overrides import Answers, Commands, ErrorHiding
from clscope._trace.process import MakeFeature
from clscope._trace.programs import Programs
from clscope._trace.timing import Timing
from clscope._trace.tracking import Tracking

FEATURES: tuple[MakeFeature, ...] = (
    ErrorHiding,
    CallLog,
    Errors,
    Advice,
    Descriptions,
    Leaks,
    Timing,
    Answers,
    Commands,
    Dumps,
    Capturing,
    Builds,
    Programs,
    Tracking,
)
