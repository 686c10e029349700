# The public API. Type checkers read this file, and so does `__init__.py`.
from .audio.decode import read_audio as read_audio
from .corpora.downloads import fetch as fetch
from .corpora.synthetic import write_voices as write_voices
from .diarization.clustering import cluster as cluster
from .diarization.diarizing import diarize as diarize
from .diarization.rttm import diarization_errors as diarization_errors
from .errors import TimitidError as TimitidError
from .experiments.extracting import extract_corpus as extract_corpus
from .experiments.sweeps import demo as demo
from .experiments.sweeps import reproduce as reproduce
from .experiments.sweeps import sweep as sweep
from .features import FEATURES as FEATURES
from .inspection.analysis import Analysis as Analysis
from .inspection.analysis import analyze as analyze
from .inspection.inspection import Inspection as Inspection
from .inspection.opening import inspect as inspect
from .inspection.overview import corpus as corpus
from .models import MODELS as MODELS
from .pipeline.steps import extract as extract
from .pipeline.steps import fit as fit
from .pipeline.trained import Trained as Trained
from .recognition.editing import remove as remove
from .recognition.editing import rename as rename
from .recognition.estimator import Classifier as Classifier
from .recognition.identifying import identify as identify
from .recognition.training import enroll as enroll
from .recognition.training import train as train
from .recognition.verifying import compare as compare
from .recognition.verifying import verify as verify
from .reporting.report import Report as Report
from .reporting.report import report as report

__version__: str
