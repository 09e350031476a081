from .errors import MottleError as MottleError
from .image import Image as Image
from .model import Model as Model
from .model_file import load as load
from .pipeline import fit as fit
from .pipeline import segment as segment
from .regions.hierarchy import Hierarchy as Hierarchy
from .result import Result as Result

__version__: str
