from .differences import Difference as Difference
from .differences import diff as diff
from .reproducing import Reproduction as Reproduction
from .reproducing import reproduce as reproduce
from .submitting import submit as submit
