from .comparison import compare_ports as compare_ports
from .dumps import dump_stages as dump_stages
from .lockstep import Departure as Departure
from .modules import check_module as check_module
from .result import PortComparison as PortComparison
from .training import TrainingComparison as TrainingComparison
from .weights import export_weights as export_weights
from .weights import import_weights as import_weights
