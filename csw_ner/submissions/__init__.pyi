from .submissions.differences import Difference as Difference
from .submissions.differences import diff as diff
from .submissions.reproducing import Reproduction as Reproduction
from .submissions.reproducing import reproduce as reproduce
from .submissions.submitting import submit as submit
