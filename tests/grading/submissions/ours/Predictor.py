from naivebayes import Predictor

__all__ = ["Predictor"]
