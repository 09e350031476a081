from . import metrics as metrics
from .clustering.cmeans import FuzzyPartition as FuzzyPartition
from .clustering.cmeans import fuzzy_cmeans as fuzzy_cmeans
from .clustering.cmeans import fuzzy_memberships as fuzzy_memberships
from .embedding.mds import LandmarkEmbedding as LandmarkEmbedding
from .embedding.mds import fit_mds as fit_mds
from .errors import MottleError as MottleError
from .image import Georeference as Georeference
from .image import Image as Image
from .image import PixelSize as PixelSize
from .io.rasters import write_labels as write_labels
from .io.read import read_image as read_image
from .io.read import read_labels as read_labels
from .model import Model as Model
from .model_file import load as load
from .paper import Paper as Paper
from .paper.features import window_histograms as window_histograms
from .pipeline import fit as fit
from .pipeline import segment as segment
from .refined import Refined as Refined
from .regions.hierarchy import Hierarchy as Hierarchy
from .result import Result as Result
from .tiled.opening import open_scene as open_scene

__version__: str
