from .offline import list_events as list_events
from .offline import predict as predict
from .output import save_model as save_model
from .readers.read import read_recording as read_recording
from .recording import Recording as Recording
from .recording import Trial as Trial
from .study import Study as Study
from .study import load_study as load_study
