from . import metrics as metrics
from .api.histograms import window_histograms as window_histograms
from .api.model import Model as Model
from .api.model import load as load
from .api.opening import open_scene as open_scene
from .api.pipeline import fit as fit
from .api.pipeline import segment as segment
from .api.result import Result as Result
from .api.superpixels import superpixels as superpixels
from .clustering.cmeans import FuzzyPartition as FuzzyPartition
from .clustering.cmeans import fuzzy_cmeans as fuzzy_cmeans
from .clustering.cmeans import fuzzy_memberships as fuzzy_memberships
from .core.errors import MottleError as MottleError
from .core.georeference import Georeference as Georeference
from .core.image import Image as Image
from .core.image import PixelSize as PixelSize
from .embedding.mds import LandmarkEmbedding as LandmarkEmbedding
from .embedding.mds import fit_mds as fit_mds
from .io.rasters import write_labels as write_labels
from .io.read import read_image as read_image
from .io.read import read_labels as read_labels
from .methods.paper import Paper as Paper
from .methods.refined import Refined as Refined
from .regions.adjacency import Adjacency as Adjacency
from .regions.hierarchy import Hierarchy as Hierarchy

__version__: str
