from .card import Card as Card
from .model import Model as Model
from .model import load_model as load_model
