from .calibration import calibrate as calibrate
from .evaluation import evaluate as evaluate
from .fit import train as train
from .plan import Plan as Plan
from .plan import Workers as Workers
from .report.page import write_report as write_report
